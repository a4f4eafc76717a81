"""Finds each labelled image's entry in a prediction file: by path, else by a unique file name."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import eq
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
    """`others` are the dataset's images that are not being scored: an entry for one is not taken for a namesake."""
    paths = [truth.image for truth in truths] + list(others)
    by_path = {os.path.realpath(path): index for index, path in enumerate(paths)}
    by_name = defaultdict(list)
    for index, path in enumerate(paths):
        by_name[_parts(path)[-1:]].append(index)

    exact, named = defaultdict(list), defaultdict(list)
    for entry in predictions:
        if (known := by_path.get(os.path.realpath(entry.image))) is not None:
            exact[known].append(entry)
        elif namesakes := by_name.get(_parts(entry.image)[-1:]):
            nearest = _nearest(entry.image, namesakes, paths)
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


def _parts(path: str) -> tuple[str, ...]:
    return PureWindowsPath(path).parts  # which splits at both kinds of slash


def _nearest(image: str, namesakes: list[int], paths: list[str]) -> list[int]:
    """Those whose folders agree furthest with the image's, from the name upwards: the dataset may have moved."""
    upwards = _parts(image)[::-1]
    shared = [len(list(takewhile(bool, map(eq, upwards, _parts(paths[index])[::-1])))) for index in namesakes]
    return [index for index, length in zip(namesakes, shared, strict=True) if length == max(shared)]


def _comparable(entry: Detections, truth: Detections, source: str) -> Detections:
    """The entry's boxes of the classes that are scored, under the labels' spelling of those."""
    if entry.width and (entry.width, entry.height) != (truth.width, truth.height):
        raise UserError(
            f"{source}: {entry.image} is {entry.width} x {entry.height}, but the labelled image is "
            f"{truth.width} x {truth.height}: predict on the labelled images themselves."
        )
    index = {class_key(name): label for label, name in enumerate(truth.classes)}
    labels = np.array([index.get(class_key(name), -1) for name in entry.classes], dtype=int)[entry.labels]
    return replace(entry, labels=labels, classes=truth.classes)[labels >= 0]
