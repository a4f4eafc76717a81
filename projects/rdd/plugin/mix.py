"""How the parts of a training set are mixed: how often each is drawn, and how far its labels can be trusted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

from rdd.classes import DESCRIPTIONS, class_key
from rdd.data import official
from rdd.data.dataset import LabelledImage
from rdd.errors import UserError
from rdd.io.predictions import read_predictions

Instances = list[dict[str, Any]]


def setting_for(image: LabelledImage, by_name: Mapping[str, Any], default: Any) -> Any:
    return by_name.get(image.folder, by_name.get(image.country, default))


@dataclass
class Mix:
    """The settings for each part of a training set. A part is a folder, a country or an added set, by its name.

    Args:
        repeats: How often an epoch draws each image of a part.
        empty_repeats: A further factor for images without a box: by part, or one number for all.
        labelled_classes: For a part, the only classes that were labelled there.
        model_labelled: A teacher's prediction `files` by part, its `classes` and `score_thr`, and `keep_unsure`.
    """

    classes: Sequence[str]
    repeats: Mapping[str, float]
    empty_repeats: Mapping[str, float] | float
    labelled_classes: Mapping[str, Sequence[str]]
    model_labelled: Mapping[str, Any]
    usual_classes: Sequence[str] | None = None  # labelled in the other parts; by default all

    def __post_init__(self) -> None:
        empty = self.empty_repeats
        self.empty_by_part, self.empty_default = (empty, 1.0) if isinstance(empty, Mapping) else ({}, empty)
        counts = (*self.repeats.values(), *self.empty_by_part.values(), self.empty_default)
        if not all(isinstance(each, int | float) and each >= 0 for each in counts):
            raise UserError("`repeats` and `empty_repeats` take numbers from 0 up.")
        parts = self.labelled_classes.items()
        self.labelled_classes = {part: (names,) if isinstance(names, str) else names for part, names in parts}
        known = {class_key(name) for name in (*self.classes, *DESCRIPTIONS)}
        for part, names in self.labelled_classes.items():
            if unknown := [name for name in names if class_key(name) not in known]:
                raise UserError(f"`labelled_classes` gives {part} the class {unknown[0]!r}: use a name from `classes`.")

    @cached_property
    def labels(self) -> dict[str, int]:
        return {class_key(name): index for index, name in enumerate(self.classes)}

    def model_labelled_images(self) -> list[LabelledImage]:
        return [
            LabelledImage(Path(found.image), part, found, ("train",))
            for part, path in self.model_labelled.get("files", {}).items()
            for found in read_predictions(path)
        ]

    def check_names(self, images: list[LabelledImage], absent_sets: list[str]) -> list[str]:
        """Lines for the run's report.

        A config may name parts that this data lacks, so only a likely typo is refused.
        """
        present = {name.casefold(): name for image in images for name in (image.folder, image.country)}
        absent = sorted({*self.repeats, *self.empty_by_part, *self.labelled_classes} - set(present.values()))
        for name in set(absent) - {*official.FOLDERS, *map(official.country_of, official.FOLDERS), *absent_sets}:
            if near := get_close_matches(name.casefold(), present, cutoff=0.8):
                raise UserError(f"The data has no folder or set named {name}. Did you mean {present[near[0]]}?")
        lines = [f"The config has settings for parts that this data lacks: {', '.join(absent)}."] if absent else []
        partial = {part: names for part, names in self.labelled_classes.items() if part not in absent}
        return lines + [f"In {part}, only {', '.join(names)} counts as labelled." for part, names in partial.items()]

    def instances(self, image: LabelledImage) -> Instances:
        """An image's boxes. Regions in which a class may be present without a box are added as ignored boxes."""
        truth, rule = image.truth, self.model_labelled
        unsure = [False] * len(truth) if truth.scores is None else (truth.scores < rule["score_thr"]).tolist()
        rows = [
            (box, class_key(name), is_unsure)
            for box, name, is_unsure in zip(truth.boxes.tolist(), truth.names, unsure, strict=True)
            if not is_unsure or rule["keep_unsure"]
        ]
        usual = self.usual_classes if truth.scores is None else rule.get("classes")
        if (names := setting_for(image, self.labelled_classes, usual) if image.has_box_labels else ()) is not None:
            labelled = set(map(class_key, names))
            rows += [([0, 0, truth.width, truth.height], key, True) for key in self.labels if key not in labelled]
        return [
            {"bbox": box, "bbox_label": self.labels[key], "ignore_flag": int(is_ignored)}
            for box, key, is_ignored in rows
            if key in self.labels
        ]

    def repeats_of(self, image: LabelledImage, instances: Instances) -> float:
        is_empty = image.has_box_labels and all(instance["ignore_flag"] for instance in instances)
        factor = setting_for(image, self.empty_by_part, self.empty_default) if is_empty else 1.0
        return setting_for(image, self.repeats, 1.0) * factor
