"""Keeps what was read of a large dataset in the cache, until any of its files changes."""

import json
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import fields
from io import BytesIO
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import PIL

from rdd.data.contents import Dataset, LabelledImage
from rdd.data.files.tree import Directory
from rdd.data.findings import Findings, Kind, Problem
from rdd.data.layouts.pairing import LABEL_SUFFIXES
from rdd.data.layouts.yolo_names import is_names_file, names_files_above
from rdd.detections import Detections
from rdd.io.cache import digest_files, keep, recall, stamp_files

LEAST_IMAGES = 1000  # fewer are read in a moment
# File times may be as coarse as two seconds, so a newer file could change again without a new time.
SETTLED_SECONDS = 3
PACKAGE = Path(__file__).parents[1]


def remembered(root: Path, directories: list[Directory], options: object, read: Callable[[], Dataset]) -> Dataset:
    """The cached dataset for these options, or else the result of `read`."""
    if sum(len(directory.images) for directory in directories) < LEAST_IMAGES:
        return read()
    began = time.time()
    stamp, last_change = stamp_files(list(_files(root, directories)))
    code = digest_files(*sorted(PACKAGE.glob("data/**/*.py")), PACKAGE / "classes.py", PACKAGE / "io/images.py")
    key = ("dataset", root, root.resolve(), [each.parts for each in directories], stamp, options, code, PIL.__version__)
    if content := recall(key):
        return _unpack(root, content)
    dataset = read()
    # Do not cache a read error: it may be temporary.
    is_whole = not dataset.findings.of_kind(Kind.UNREADABLE_IMAGE, Kind.UNREADABLE_LABELS)
    if is_whole and last_change < began - SETTLED_SECONDS:
        keep(key, _pack(dataset))
    return dataset


def _files(root: Path, directories: list[Directory]) -> Iterator[str]:
    """Every file that a reader may open."""
    for directory in directories:
        labels = [file for file in directory.others if file.suffix in LABEL_SUFFIXES or is_names_file(file.name)]
        folder = str(directory.path)
        yield from (f"{folder}/{file.name}" for file in (*directory.images, *labels))
    yield from map(str, names_files_above(root))


def _pack(dataset: Dataset) -> bytes:
    """Serialises a dataset. It avoids pickle, since other users may be able to write to the cache."""
    findings, truths = dataset.findings, [image.truth for image in dataset.labelled]
    problems = (findings.problems, findings.broken_sets)
    facts = {field.name: getattr(dataset, field.name) for field in fields(dataset)} | {
        "labelled": [(each.folder, each.splits, each.mask, each.has_box_labels) for each in dataset.labelled],
        "truths": [(truth.image, truth.width, truth.height, len(truth)) for truth in truths],
        "findings": (findings.notes, findings.without_labels),
        "problems": [[(each.file, each.kind, each.detail, each.image) for each in listed] for listed in problems],
        "splits_of_lost": list(dataset.splits_of_lost.items()),
    }
    content = BytesIO()
    np.save(content, np.concatenate([np.zeros((0, 4)), *(truth.boxes for truth in truths)]))
    np.save(content, np.concatenate([np.zeros(0, np.int64), *(truth.labels for truth in truths)]))
    return content.getvalue() + json.dumps(facts, default=str).encode()


def _unpack(root: Path, content: bytes) -> Dataset:
    stream = BytesIO(content)
    boxes, labels, facts = np.load(stream), np.load(stream), json.load(stream)
    classes, truths = tuple(facts["classes"]), facts.pop("truths")
    ends = pairwise(accumulate((count for *_, count in truths), initial=0))
    rows = zip(facts["labelled"], truths, ends, strict=True)
    labelled = [
        LabelledImage(
            Path(path),
            folder,
            Detections(boxes[a:b], labels[a:b], None, classes, path, width, height),
            tuple(splits),
            mask and Path(mask),
            has_box_labels,
        )
        for (folder, splits, mask, has_box_labels), (path, width, height, _), (a, b) in rows
    ]
    problems, broken_sets = ([_problem(*each) for each in listed] for listed in facts.pop("problems"))
    notes, without_labels = facts["findings"]
    restored: dict[str, Any] = {
        "root": root,
        "classes": classes,
        "labelled": labelled,
        "skipped_labels": Counter(facts["skipped_labels"]),
        "findings": Findings(problems, Counter(notes), list(map(Path, without_labels)), broken_sets),
        "splits_of_lost": {Path(path): tuple(splits) for path, splits in facts["splits_of_lost"]},
    }
    return Dataset(**facts | restored)


def _problem(file: str, kind: str, detail: str, image: str | None) -> Problem:
    return Problem(Path(file), Kind(kind), detail, None if image is None else Path(image))
