"""A run of `rdd score`: a prediction file and a dataset, through the scorer that training uses."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rdd.classes import DESCRIPTIONS, RDD_CLASSES, broader_class, canonical_name, class_key
from rdd.data.contents import Dataset, counted
from rdd.data.dataset import load_dataset
from rdd.data.findings import GROUPED, Problem
from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.predictions import read_predictions
from rdd.predictor.foreign_predictions import Numbering, coco_results, label_folder, read_coco_results, read_text_labels
from rdd.scoring import Report, score
from rdd.scoring.pairing import PairedPredictions, pair_with_labels


@dataclass(frozen=True)
class ScoredFile:
    report: Report
    pairing: PairedPredictions
    truths: list[Detections]
    skipped_labels: Mapping[str, int]
    foreign_labels: Counter[str]  # predicted under names that the dataset lacks
    losses: list[Problem]  # labels that the figures leave out


def score_file(
    path: Path,
    data: Path,
    split: str,
    score_thr: float | None,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
) -> ScoredFile:
    """Without `classes`, the challenge's four count, and any other that the file names.

    The split `predicted` is the images that the file has an entry for, such as one fold.
    """
    only_predicted, split = split == "predicted", "all" if split == "predicted" else split
    load = partial(load_dataset, data, aliases=aliases, near_copies=split != "all")
    entries = _read(path, lambda: Numbering(load(classes or RDD_CLASSES), split, aliases or {}))
    entries = [_renamed(entry, lambda name: canonical_name(name, aliases)) for entry in entries]
    predicted = Counter(name for entry in entries for name in entry.names)
    names = classes or [*RDD_CLASSES, *(name for entry in entries for name in entry.classes)]
    wanted = {class_key(name): canonical_name(name) for name in dict.fromkeys(names)}
    dataset = load(list(wanted.values()))

    foreign = _foreign(predicted, dataset)
    if broader := {name: kind for name in foreign if (kind := broader_class(name))}:
        entries = [_renamed(entry, lambda name: broader.get(name, name)) for entry in entries]
        foreign = Counter({name: count for name, count in foreign.items() if name not in broader})
        dataset = load([name for name in wanted.values() if classes or name not in broader])
    _require_class_names(path, foreign, predicted, dataset)

    pairing = _pair(entries, dataset, split, path)
    if pairing.unused and split != "all" and dataset.findings.notes[GROUPED]:
        # A run that did not group near copies predicted exactly the images of its own split.
        by_name = load(dataset.classes, near_copies=False)
        if not (own := _pair(entries, by_name, split, path)).unused:
            dataset, pairing = by_name, own
    images = dataset.images(split)
    if len(pairing.missing) == len(images):
        raise UserError(
            f"{path} has no entry for any image of {data} (--split {split}): check both, or try --split all."
        )
    if only_predicted:
        missing = set(pairing.missing)
        rows = [row for row, image in enumerate(images) if image.truth.image not in missing]
        images = [images[row] for row in rows]
        pairing = replace(pairing, predictions=[pairing.predictions[row] for row in rows], missing=[])
    truths = [image.truth for image in images]
    report = score(pairing.predictions, truths, [image.country for image in images], score_thr)
    return ScoredFile(report, pairing, truths, dataset.skipped_labels, foreign, dataset.losses(split))


def _read(path: Path, numbering: Callable[[], Numbering]) -> list[Detections]:
    if folder := label_folder(path):
        return read_text_labels(folder, numbering())
    if (results := coco_results(path)) is not None:
        return read_coco_results(path, results, numbering())
    return read_predictions(path)


def _pair(entries: list[Detections], dataset: Dataset, split: str, path: Path) -> PairedPredictions:
    images = dataset.images(split)
    if not images:
        raise UserError(f"{dataset.root} has no image in its {split} split: try --split all.")
    chosen = {image.path for image in images}
    others = [str(image.path) for image in dataset.images("all") if image.path not in chosen]
    return pair_with_labels(entries, [image.truth for image in images], others, str(path))


def _renamed(entry: Detections, rename: Callable[[str], str]) -> Detections:
    return replace(entry, classes=tuple(map(rename, entry.classes)))


def _foreign(predicted: Counter[str], dataset: Dataset) -> Counter[str]:
    """The predicted names that are neither known nor in the labels."""
    labelled = [name for name, count in dataset.box_counts.items() if count]
    known = set(map(class_key, [*labelled, *dataset.skipped_labels, *DESCRIPTIONS]))
    return Counter({name: count for name, count in predicted.items() if class_key(name) not in known})


def _require_class_names(path: Path, foreign: Counter[str], predicted: Counter[str], dataset: Dataset) -> None:
    """Detectors count from 0 or from 1, and in any order, so a number is never guessed at."""
    numbers = [name for name in foreign if re.fullmatch(r"\d+(\.0)?", name)]
    if numbers or (foreign and len(foreign) == len(predicted)):
        raise UserError(
            f"{path} has {'numbers' if numbers else 'unknown names'} as labels ({counted(foreign)}), which "
            f"{dataset.root} lacks: say which class each is, as in --alias {min(numbers or foreign)}=D00."
        )
