"""The challenge's submission file: `name.jpg,label x1 y1 x2 y2 ...`, a line per image, with no header or scores."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import TextIO

import numpy as np

from rdd.classes import RDD_CLASSES, canonical_name
from rdd.detections import Detections
from rdd.errors import UserError

MAX_BOXES = 5  # the challenge reads only this many boxes of a line
NUMBERS = {name: number for number, name in enumerate(RDD_CLASSES, 1)}


def check_classes(classes: Sequence[str]) -> None:
    if others := [name for name in classes if canonical_name(name) not in NUMBERS]:
        raise UserError(
            f"A submission knows only {', '.join(RDD_CLASSES)}, but the model also finds {', '.join(others)}: "
            "use a model of those classes, or another format."
        )


def check_names(paths: Iterable[Path]) -> None:
    first: dict[str, Path] = {}
    for path in paths:
        if first.setdefault(path.name, path) != path:
            raise UserError(
                f"{first[path.name]} and {path} share a name, and a submission has no folders: "
                "rename one, or use another format."
            )


def write_submission(file: TextIO, predictions: Iterable[Detections]) -> int:
    """Writes each image's best boxes, best first. Returns how many others were cut."""
    writer, cut = csv.writer(file, lineterminator="\n"), 0
    for found in predictions:
        ranked = found if found.scores is None else found[np.argsort(-found.scores, kind="stable")]
        best = ranked[:MAX_BOXES]
        cut += len(ranked) - len(best)
        numbers = [
            number
            for name, box in zip(best.names, best.boxes, strict=True)
            for number in (NUMBERS[canonical_name(name)], *_whole_pixels(box))
        ]
        writer.writerow([PurePath(found.image).name, " ".join(map(str, numbers))])
    return cut


def _whole_pixels(box: np.ndarray) -> list[int]:
    # If rounding would give a side zero length, round it outwards.
    closes = np.tile(box[:2].round() == box[2:].round(), 2)
    return np.where(closes, [*np.floor(box[:2]), *np.ceil(box[2:])], box.round()).astype(int).tolist()


def from_submission_row(row: Sequence[str]) -> Detections:
    """Raises ValueError for a row of another form. Like the challenge, it takes the first five boxes."""
    if len(row) < 2 or any(cell.strip() for cell in row[2:]) or len(row[1].split()) % 5:
        raise ValueError("expected an image's name, a comma, and five numbers per box")
    values = np.array(row[1].replace(",", ".").split(), dtype=float).reshape(-1, 5)[:MAX_BOXES]
    if not np.isin(values[:, 0], list(NUMBERS.values())).all():
        raise ValueError(f"labels must be 1 to {len(NUMBERS)}")
    return Detections(values[:, 1:], values[:, 0].astype(int) - 1, None, RDD_CLASSES, row[0].strip())
