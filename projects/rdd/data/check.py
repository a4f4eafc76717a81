"""The full check of a dataset. Beyond the checks before training, it decodes and compares every image."""

import hashlib
import os
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rich.progress import track

from rdd.classes import RDD_CLASSES
from rdd.console import console
from rdd.data import official
from rdd.data.contents import Dataset, LabelledImage
from rdd.data.dataset import load_dataset
from rdd.data.findings import Kind, Problem
from rdd.data.masks import value_shares
from rdd.data.splits.near_copies import link, signature
from rdd.io.images import UnreadableImage, read_image
from rdd.surface import Mask

# Large JPEGs are compared at a reduced size, which decodes several times faster.
COMPARED_SIDE = 512


@dataclass(frozen=True)
class CheckReport:
    dataset: Dataset
    mask_shares: dict[str, float]  # each mask value's share of the pixels, averaged over the readable masks

    @property
    def problems(self) -> list[Problem]:
        return sorted(self.dataset.findings.problems, key=lambda problem: str(problem.file))

    @property
    def image_sizes(self) -> dict[str, dict[str, int]]:
        """By folder, how many images have each width and height, the commonest first."""
        sizes: dict[str, Counter[str]] = defaultdict(Counter)
        for image in self.dataset.labelled:
            sizes[image.folder][f"{image.truth.width}x{image.truth.height}"] += 1
        return {folder: dict(sizes[folder].most_common()) for folder in sorted(sizes)}

    def as_json(self) -> dict[str, Any]:
        findings = self.dataset.findings
        remarks: dict[str, Any] = {
            "without_labels": [str(path) for path in findings.without_labels],
            "notes": dict(findings.notes),
        }
        if masks := sum(bool(image.mask) for image in self.dataset.labelled):
            remarks["masks"] = {"images": masks, **self.mask_shares}
        return {
            "images": len(self.dataset.labelled),
            "boxes": self.dataset.box_counts,
            "image_sizes": self.image_sizes,
            "skipped_labels": dict(self.dataset.skipped_labels.most_common()),
            "problems": [{"file": str(problem.file), "problem": problem.text} for problem in self.problems],
            **{key: value for key, value in remarks.items() if value},
        }


def check_dataset(
    root: str | Path, classes: Sequence[str] | None = RDD_CLASSES, aliases: Mapping[str, str] | None = None
) -> CheckReport:
    """Reads a dataset and finds its problems. It writes nothing into the dataset."""
    dataset = load_dataset(root, classes, aliases=aliases, allow_empty=True)
    _report_numbered_classes(dataset)
    twins, signatures = defaultdict(list), []
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        results = pool.map(_fingerprint, dataset.labelled)
        total, hidden = len(dataset.labelled), not console.is_terminal
        progress = track(results, "Reading images", total, console=console, transient=True, disable=hidden)
        for image, result in zip(dataset.labelled, progress, strict=True):
            if isinstance(result, UnreadableImage):
                dataset.findings.report_unreadable(image.path, result)
            else:
                twins[result[0]].append(image)
                signatures.append((image, result[1]))
    for images in twins.values():
        _report_twins(dataset, images)
    _report_near_copies(dataset, signatures)
    return CheckReport(dataset, _check_masks(dataset))


def _check_masks(dataset: Dataset) -> dict[str, float]:
    readable = []
    for image, shares in value_shares(dataset.labelled):
        if isinstance(shares, UnreadableImage):
            cause = str(shares).replace(str(image.mask), "it").rstrip(".")
            dataset.findings.report(Path(str(image.mask)), Kind.UNREADABLE_MASK, cause)
        else:
            readable.append(shares)
    means = np.mean(readable, axis=0) if readable else None
    return {} if means is None else {value.name.lower(): round(float(means[value]), 4) for value in Mask}


def _fingerprint(image: LabelledImage) -> tuple[tuple[int, int, bytes], np.ndarray] | UnreadableImage:
    """A hash of the pixels and a near-copy signature. Metadata is ignored, so it cannot hide a copy."""
    try:
        picture = read_image(image.path, COMPARED_SIDE)
    except UnreadableImage as error:
        return error
    return (picture.width, picture.height, hashlib.sha256(picture.pixels.tobytes()).digest()), signature(picture.pixels)


def _report_twins(dataset: Dataset, images: list[LabelledImage]) -> None:
    # Put a training image first, so that each copy outside training is reported as a leak.
    first, *copies = sorted(images, key=lambda image: "train" not in image.splits)
    for copy in copies:
        same = (first.truth.names, first.truth.boxes.tolist()) == (copy.truth.names, copy.truth.boxes.tolist())
        twin = f"identical to {first.path}"
        remedy = f"{'the same' if same else 'other'} boxes: remove one"
        if "train" in first.splits and "train" not in copy.splits and copy.splits:
            dataset.findings.report(copy.path, Kind.LEAK, f"in {copy.splits[0]}, {twin} in train, with {remedy}")
        else:
            dataset.findings.report(copy.path, Kind.DUPLICATE_IMAGE, f"{twin}, with {remedy}")


def _report_near_copies(dataset: Dataset, signatures: list[tuple[LabelledImage, np.ndarray]]) -> None:
    images = [image for image, _ in signatures]
    known = {problem.file for problem in dataset.findings.of_kind(Kind.LEAK)}
    for first, second in link([each for _, each in signatures]).tolist():
        image, copy = images[first], images[second]
        if image.splits and "train" not in image.splits and "train" in copy.splits and image.path not in known:
            known.add(image.path)
            # This is a problem only if the user made the split. Otherwise it is a note.
            if dataset.has_own_split and not official.folder_in_name(image.path.stem):
                detail = f"in {image.splits[0]}, it looks like {copy.path} in train: put them on one side"
                dataset.findings.report(image.path, Kind.NEAR_COPY, detail)
            else:
                dataset.findings.notes[f"{image.splits[0]} images have a near copy in train"] += 1


def _report_numbered_classes(dataset: Dataset) -> None:
    unknown = dataset.unknown_labels
    for name in sorted(filter(str.isdigit, unknown)):
        detail = f"{unknown[name]:,} labels are called {name}: name them in the files, or with --alias {name}=NAME"
        dataset.findings.report(dataset.root, Kind.UNNAMED_CLASS, detail)
