"""A run of `rdd score`: a prediction file and a dataset, through the scorer that training uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rdd.classes import RDD_CLASSES, canonical_name, class_key
from rdd.data.dataset import load_dataset
from rdd.errors import UserError
from rdd.io.predictions import read_predictions
from rdd.scoring import Report, score
from rdd.scoring.pairing import PairedPredictions, pair_with_labels


@dataclass(frozen=True)
class ScoredFile:
    report: Report
    pairing: PairedPredictions
    skipped_labels: Mapping[str, int]


def score_file(
    path: Path, data: Path, split: str, score_thr: float | None, classes: Sequence[str] | None = None
) -> ScoredFile:
    """Without `classes`, the challenge's four count, and any other that the file names."""
    entries = read_predictions(path)
    names = classes or [*RDD_CLASSES, *(name for entry in entries for name in entry.classes)]
    counted = {class_key(name): canonical_name(name) for name in dict.fromkeys(names)}
    dataset = load_dataset(data, list(counted.values()))
    images = dataset.images(split)
    if not images:
        raise UserError(f"{data} has no image in its {split} split: try --split all.")
    chosen = {image.path for image in images}
    others = [str(image.path) for image in dataset.images("all") if image.path not in chosen]
    pairing = pair_with_labels(entries, [image.truth for image in images], others, str(path))
    if len(pairing.missing) == len(images):
        raise UserError(
            f"{path} has no entry for any image of {data} (--split {split}): check both, or try --split all."
        )
    report = score(
        pairing.predictions, [image.truth for image in images], [image.country for image in images], score_thr
    )
    return ScoredFile(report, pairing, dataset.skipped_labels)
