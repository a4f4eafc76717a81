"""Labelled road images, as an MMEngine dataset."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmengine.dataset import BaseDataset
from mmengine.registry import DATASETS

from rdd.classes import RDD_CLASSES
from rdd.data.dataset import Dataset, LabelledImage, load_dataset
from rdd.data.masks import require_readable_masks
from rdd.data.splits.folds import with_country, with_fold
from rdd.data.splits.near_copies import copies_of
from rdd.errors import UserError
from rdd.inference.pipeline import threaded_map
from rdd.io.drawing import class_colour
from rdd.machine import collector_paused
from rdd.plugin.compat.config_links import walk
from rdd.plugin.mix import Mix
from rdd.plugin.models.stock import has_surface
from rdd.plugin.sampler import SeededIndex
from rdd.plugin.transforms.loading import LoadRoadImage
from rdd.plugin.transforms.masks import with_mask_in_step
from rdd.plugin.weights.split import road_datasets

NewClasses = dict[str, list[str]]  # by the path of an added set

_shared: list[dict[str, Dataset]] = []


@contextmanager
def shared_reads() -> Iterator[None]:
    """Within this block, the training, validation and test sets share one reading of the labels."""
    _shared.append(_shared[-1] if _shared else {})
    try:
        yield
    finally:
        _shared.pop()


def set_name(root: str) -> str:
    return os.path.basename(os.path.abspath(root))


@DATASETS.register_module()
class RDD2022Dataset(BaseDataset):
    """RDD2022 as published, or any other layout that `rdd.data` reads.

    Args:
        split: `train`, `val` or `all`.
        aliases: Maps further label names to classes.
        val_fraction, seed, train_only_folders, near_copies: The split rule, for data without a split of its own.
        fold, val_country: Validate on this fold, as in `(2, 5)`, or on this country, in place of any other split.
        drop_unlabelled: Leaves images without a box out of training, and out of a split made by the rule.
        added_sets: Further datasets, all of whose images join the training split. A set that brings a new class
            keeps its validation part, which joins the validation split.
        sibling_sets: The same for folders of these names beside `data_root`, where they exist.
        masks: Also reads masks, and images that have only a mask. The loops set it for a model with a surface head.
        repeats, empty_repeats, labelled_classes, model_labelled: See `Mix`.
    """

    def __init__(
        self,
        data_root: str,
        classes: Sequence[str] = RDD_CLASSES,
        split: str = "train",
        aliases: Mapping[str, str] | None = None,
        val_fraction: float = 0.3,
        seed: int = 0,
        train_only_folders: Sequence[str] = (),
        near_copies: bool = True,
        drop_unlabelled: bool = False,
        added_sets: Sequence[str] = (),
        sibling_sets: Sequence[str] = (),
        repeats: Mapping[str, float] | None = None,
        empty_repeats: Mapping[str, float] | float = 1.0,
        labelled_classes: Mapping[str, Sequence[str]] | None = None,
        model_labelled: Mapping[str, Any] | None = None,
        fold: Sequence[int] | None = None,
        val_country: str | None = None,
        masks: bool = False,
        **kwargs: Any,
    ) -> None:
        self.mix = Mix(classes, dict(repeats or {}), empty_repeats, dict(labelled_classes or {}), model_labelled or {})
        self._reading: dict[int, np.ndarray] = {}
        self.split, self.drop_unlabelled, self.masks, self.has_masks = split, drop_unlabelled, masks, False
        if fold is not None and val_country is not None:
            raise UserError("`fold` and `val_country` each choose the validation images: set one of them.")
        self.fold, self.val_country = fold, val_country
        self.added_sets = [added_sets] if isinstance(added_sets, str) else list(added_sets)
        siblings = (os.path.normpath(os.path.join(data_root, os.pardir, name)) for name in sibling_sets)
        # A set that is the data itself, or holds it, would bring the validation images into training.
        self.sibling_sets = [
            root for root in siblings if not Path(data_root).resolve().is_relative_to(Path(root).resolve())
        ]
        self.rule: dict[str, Any] = dict(
            classes=tuple(classes),
            aliases=dict(aliases or {}),
            val_fraction=val_fraction,
            seed=seed,
            train_only_folders=tuple(train_only_folders),
            near_copies=near_copies,
        )
        metainfo = {"classes": tuple(classes), "palette": [class_colour(index) for index in range(len(classes))]}
        # mmyolo's Mosaic and MixUp fetch their other images themselves.
        self.is_read_by_pipeline = any(keys[-1:] == ("pre_transform",) for keys, _ in walk(kwargs.get("pipeline")))
        with collector_paused():
            super().__init__(data_root=str(data_root), metainfo=metainfo, **kwargs)

    def read(self, root: str) -> Dataset:
        known = _shared[-1] if _shared else {}
        key = repr((root, self.rule))
        if key not in known:
            known[key] = load_dataset(root, **self.rule)
        return known[key]

    def divided(self) -> Dataset:
        dataset, train_only = self.read(self.data_root), self.rule["train_only_folders"]
        if self.fold is not None:
            return with_fold(dataset, self.fold, self.rule["seed"], train_only)
        return dataset if self.val_country is None else with_country(dataset, self.val_country, train_only)

    def new_classes(self, dataset: Dataset) -> NewClasses:
        """For each added set that has any, the classes of which `dataset` has no box."""
        lacking = [name for name, count in dataset.box_counts.items() if not count] if self.added_sets else []
        brought = {root: [name for name in lacking if self.read(root).box_counts[name]] for root in self.added_sets}
        return {root: names for root, names in brought.items() if names}

    def usual_classes(self, dataset: Dataset, new_classes: NewClasses) -> list[str]:
        """The classes that count as labelled everywhere: all but the new ones of a set in `labelled_classes`."""
        partial = [names for root, names in new_classes.items() if set_name(root) in self.mix.labelled_classes]
        return [name for name in dataset.classes if not any(name in names for names in partial)]

    def select(self) -> list[LabelledImage]:
        """This split's images. Also sets `report`, `has_masks` and `mix.usual_classes`, which depend on the data."""
        dataset = self.divided()
        new_classes = self.new_classes(dataset)
        self.mix.usual_classes = self.usual_classes(dataset, new_classes)
        images, report = dataset.images(self.split, self.masks), [dataset.summary()]
        if self.split == "train":
            dataset.require_trainable(self.masks, elsewhere=[name for names in new_classes.values() for name in names])
            added, lines = self.added_to_training(dataset, new_classes)
            images, report = images + added, report + lines
        else:
            images += [image for root in new_classes for image in self.images_of_set(root, self.split)]
        if self.drop_unlabelled and (self.split == "train" or (self.split == "val" and not dataset.has_own_split)):
            labelled = [image for image in images if len(image.truth) or not image.has_box_labels]
            report.append(f"Left out of {self.split}: {len(images) - len(labelled)} images without a box.")
            images = labelled
        self.report = "\n".join(report)
        self.has_masks = self.masks and any(image.mask for image in images)
        self.require_labels(images)
        return images

    def images_of_set(self, root: str, split: str) -> list[LabelledImage]:
        """An added set's images, with the set's name as their folder."""
        return [replace(image, folder=set_name(root)) for image in self.read(root).images(split, self.masks)]

    def added_to_training(self, dataset: Dataset, new_classes: NewClasses) -> tuple[list[LabelledImage], list[str]]:
        """The images of the added, sibling and model-labelled sets, and lines for the report."""
        absent = [root for root in self.sibling_sets if not os.path.isdir(root)]
        report = [f"The optional folder {root} is absent: training without that set." for root in absent]
        images: list[LabelledImage] = []
        for root in self.added_sets + [root for root in self.sibling_sets if root not in absent]:
            added, lines = self.training_part(root, new_classes.get(root, []))
            images, report = images + added, report + lines
        if taught := self.mix.model_labelled_images():
            images += taught
            report.append(f"Added to training, model-labelled: {len(taught):,} images.")
        known_absent = [*map(os.path.basename, absent), str(self.val_country)]
        report += self.mix.check_names(dataset.images("train", self.masks) + images, known_absent)

        validated = [dataset, *map(self.read, new_classes)]
        held_out = [image.path for each in validated for image in each.images("val", mask_only=True)]
        leaks = copies_of(held_out, [image.path for image in images])
        for name, count in Counter(image.folder for image in images if image.path in leaks).items():
            report.append(f"Left out of {name}: {count:,} images that are copies of validation images.")
        return [image for image in images if image.path not in leaks], report

    def training_part(self, root: str, new_classes: list[str]) -> tuple[list[LabelledImage], list[str]]:
        """An added set's training images, and lines for the report. Only a set with new classes keeps its split."""
        added = self.read(root)
        if new_classes:
            note = f"Only {set_name(root)} has {', '.join(new_classes)}, so its validation part is scored too."
            return self.images_of_set(root, "train"), [added.summary(), note]
        whole = [replace(image, splits=("train",)) for image in self.images_of_set(root, "all")]
        return whole, [replace(added, labelled=whole, split_source="none, all are added to training").summary()]

    def require_labels(self, images: list[LabelledImage]) -> None:
        if self.has_masks:
            require_readable_masks(images)
        elif not any(len(image.truth) for image in images):
            raise UserError(
                f"The {self.split} split of {self.data_root} has no usable box: run `rdd data check` on it."
            )

    def load_data_list(self) -> list[dict[str, Any]]:
        return [self.describe(index, image) for index, image in enumerate(self.select())]

    def describe(self, index: int, image: LabelledImage) -> dict[str, Any]:
        truth, instances = image.truth, self.mix.instances(image)
        mask = {"mask_path": image.mask and str(image.mask), "has_box_labels": image.has_box_labels}
        return (mask if self.masks else {}) | {
            "img_id": index,
            "img_path": str(image.path),
            "width": truth.width,
            "height": truth.height,
            "country": image.country,
            "repeats": self.mix.repeats_of(image, instances),
            "instances": instances,
        }

    def get_cat_ids(self, idx: int) -> list[int]:
        """The labels of one image, which ClassBalancedDataset needs."""
        return [each["bbox_label"] for each in self.get_data_info(idx)["instances"] if not each["ignore_flag"]]

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        """A batch of samples. Without loader workers, idle cores decode its images while this thread augments them."""
        reader, idle_cores = next(iter(self.pipeline.transforms), None), torch.get_num_threads() - 1
        if not idle_cores or not isinstance(reader, LoadRoadImage):
            return [self[index] for index in indices]
        samples, decoded = [], threaded_map(reader.pixels, map(self.get_data_info, indices), idle_cores)
        for index, pixels in zip(indices, decoded, strict=True):
            self._reading = {index: pixels}
            samples.append(self[index])
        return samples

    def prepare_data(self, idx: int) -> Any:
        results = self.get_data_info(idx)
        if self.is_read_by_pipeline:
            results["dataset"] = self
        if idx in self._reading:
            results["read_ahead"] = self._reading.pop(idx)
        if isinstance(idx, SeededIndex):
            # Seeded by sample, so that a resumed run draws what an uninterrupted one would have.
            np.random.seed(idx.seed)
            results.update(epoch=idx.epoch, max_epochs=idx.max_epochs)
        if self.masks and not self.test_mode:
            return with_mask_in_step(self.pipeline.transforms, results, self.has_masks)
        return self.pipeline(results)


def unwrapped_datasets(dataset: Any) -> list[Any]:
    """The dataset itself, or those in mmengine's wrappers."""
    parts = getattr(dataset, "datasets", None) or ([dataset.dataset] if hasattr(dataset, "dataset") else [])
    return [inner for part in parts for inner in unwrapped_datasets(part)] or [dataset]


def report_of(dataset: Any) -> str:
    return "\n".join(part.report for part in unwrapped_datasets(dataset) if hasattr(part, "report"))


def reading_masks(dataloader: Any, detector: Any) -> Any:
    """The loader's config, with masks turned on if the detector can use them."""
    if not has_surface(detector) or not isinstance(dataloader, dict):
        return dataloader
    dataloader = deepcopy(dataloader)
    for dataset in road_datasets(dataloader):
        dataset["masks"] = True
    return dataloader
