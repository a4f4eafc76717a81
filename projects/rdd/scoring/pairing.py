"""Finds each labelled image's entry in a prediction file: by path, else by a unique file name."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

import numpy as np

from rdd.classes import class_key
from rdd.detections import Detections
from rdd.errors import UserError


@dataclass(frozen=True)
class PairedPredictions:
    predictions: list[Detections]  # one per labelled image; empty for those that are `missing`
    missing: list[str]
    unused: int  # entries for other images


def pair_with_labels(
    predictions: Sequence[Detections], truths: Sequence[Detections], others: Sequence[str], source: str
) -> PairedPredictions:
    """Pairs entries with `truths`.

    `others` are the dataset's unscored images, so that their entries match no others.
    """
    paths = [truth.image for truth in truths] + list(others)
    by_path = {os.path.realpath(path): index for index, path in enumerate(paths)}
    by_ending = defaultdict(list)
    for index, path in enumerate(paths):
        for ending in _endings(path):
            by_ending[ending].append(index)

    exact, named = defaultdict(list), defaultdict(list)
    for entry in predictions:
        if (known := by_path.get(os.path.realpath(entry.image))) is not None:
            exact[known].append(entry)
        # The dataset may have moved, so the folders are compared from the name upwards.
        elif nearest := next((by_ending[each] for each in _endings(entry.image) if each in by_ending), None):
            if len(nearest) > 1:
                raise UserError(
                    f"{source}: {entry.image} could be {paths[nearest[0]]} or {paths[nearest[1]]}: "
                    "predict on the dataset's own files, to a .jsonl file."
                )
            named[nearest[0]].append(entry)

    paired, missing = [], []
    for index, truth in enumerate(truths):
        entries = exact.get(index) or named.get(index)
        if not entries:
            missing.append(truth.image)
            paired.append(replace(truth[:0], scores=np.empty(0)))
        elif len(entries) > 1:
            raise UserError(f"{source} has {len(entries)} entries for {truth.image}: keep one.")
        else:
            paired.append(_comparable(entries[0], truth, source))
    return PairedPredictions(paired, missing, len(predictions) - len(truths) + len(missing))


def _endings(path: str) -> list[tuple[str, ...]]:
    """Every ending of a path, from the whole path down to the file's name."""
    parts = PureWindowsPath(unicodedata.normalize("NFC", path)).parts  # which splits at both kinds of slash
    return [parts[start:] for start in range(len(parts))]


def _comparable(entry: Detections, truth: Detections, source: str) -> Detections:
    """The entry's boxes of the scored classes, with the labels' class numbers and spelling."""
    if entry.width and (entry.width, entry.height) != (truth.width, truth.height):
        raise UserError(
            f"{source}: {entry.image} is {entry.width} x {entry.height}, but the labelled image is "
            f"{truth.width} x {truth.height}: predict on the labelled images themselves."
        )
    index = {class_key(name): label for label, name in enumerate(truth.classes)}
    labels = np.array([index.get(class_key(name), -1) for name in entry.classes], dtype=int)[entry.labels]
    return replace(entry, labels=labels, classes=truth.classes)[labels >= 0]
