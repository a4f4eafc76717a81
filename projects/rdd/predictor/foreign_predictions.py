"""Other tools' predictions: COCO's results JSON, and the text labels that Ultralytics saves.

They name classes, and often images, by number. Only the dataset's own files or an alias say what a number means.
"""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from rdd.data.contents import Dataset
from rdd.data.layouts.yolo_names import YoloNames
from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.predictions import checked
from rdd.scoring.comparing.runs import SCORED


class Box(NamedTuple):
    name: str
    corners: Sequence[float]
    score: float | None


def label_folder(path: Path) -> Path | None:
    """The folder of text labels that `path` is or holds, unless it is a run of ours."""
    is_ours = any((path / name).exists() for name in (SCORED, "study.json", "config.py"))
    return None if is_ours else next((each for each in (path / "labels", path) if any(each.glob("*.txt"))), None)


def coco_results(path: Path) -> list[dict[str, Any]] | None:
    try:
        content = json.loads(path.read_bytes()) if path.suffix.lower() == ".json" else None
    except ValueError:  # JSON Lines, or a fault that their reader will name
        return None
    is_coco = isinstance(content, list) and all(isinstance(each, dict) and "image_id" in each for each in content[:1])
    return content if is_coco else None


class Numbering:
    """What a dataset's own files say of its classes' and images' numbers."""

    def __init__(self, dataset: Dataset, split: str, aliases: Mapping[str, str]) -> None:
        self.root, self.aliases = dataset.root, aliases
        self.truths = [image.truth for image in dataset.images(split)]
        self.by_stem = defaultdict(list)
        for truth in self.truths:
            self.by_stem[Path(truth.image).stem].append(truth)
        self.by_number = {int(stem): stem for stem in self.by_stem if stem.isdecimal()}

    def truth_of(self, stem: str) -> Detections | None:
        if stem not in self.by_stem:
            return None
        first, *others = self.by_stem[stem]
        if others:
            raise UserError(f"The predictions for {stem} could be of {first.image} or {others[0].image}: rename one.")
        return first

    @cached_property
    def yolo_names(self) -> dict[int, str]:
        return YoloNames(self.root).for_folder(Path(self.truths[0].image).parent) or {} if self.truths else {}

    @cached_property
    def coco_file(self) -> tuple[dict[Any, str], dict[Any, str]]:
        """Image stems and class names by id, from the annotation file that has most of the scored images."""
        files: list[tuple[dict[Any, str], dict[Any, str]]] = [({}, {})]
        for path in sorted(self.root.rglob("*.json")):
            try:
                content = json.loads(path.read_bytes())
                stems = {image["id"]: PureWindowsPath(image["file_name"]).stem for image in content["images"]}
                files.append((stems, {category["id"]: category["name"] for category in content["categories"]}))
            except (ValueError, KeyError, TypeError):
                continue
        return max(files, key=lambda file: len(self.by_stem.keys() & file[0].values()))

    def name(self, number: int, names: Mapping[int, str], first: int = 0) -> str:
        return str(number) if str(number) in self.aliases else names.get(number - first, str(number))

    def detections(self, boxes: Mapping[str, list[Box]], path: Path) -> list[Detections]:
        """An image without an entry is one in which nothing was found."""
        if boxes and not boxes.keys() & self.by_stem.keys():
            raise UserError(f"{path} names none of the scored images of {self.root}: check both, and --split.")
        others = {stem: Detections(np.empty((0, 4)), np.empty(0, int), None, (), stem) for stem in boxes}
        is_scored = all(box.score is not None for own in boxes.values() for box in own)
        results = []
        for stem, truth in (others | {stem: self.truth_of(stem) for stem in self.by_stem}).items():
            assert truth is not None
            own = boxes.get(stem, [])
            classes = tuple(dict.fromkeys(box.name for box in own))
            corners = np.array([box.corners for box in own], float).reshape(-1, 4)
            labels = np.array([classes.index(box.name) for box in own], int)
            scores = np.array([box.score for box in own], float) if is_scored else None
            try:
                results.append(
                    checked(Detections(corners, labels, scores, classes, truth.image, truth.width, truth.height))
                )
            except ValueError as error:
                raise UserError(
                    f"{path} has a wrong box for {stem} ({error}): predict on the labelled images."
                ) from error
        return results


def read_coco_results(path: Path, results: list[dict[str, Any]], numbering: Numbering) -> list[Detections]:
    boxes = defaultdict(list)
    for number, each in enumerate(results, 1):
        try:
            (x, y, width, height), image, category = (
                map(float, each["bbox"]),
                each["image_id"],
                int(each["category_id"]),
            )
            if "file_name" in each:  # Ultralytics adds this, and counts its classes from 1
                stem, name = PureWindowsPath(each["file_name"]).stem, numbering.name(category, numbering.yolo_names, 1)
            else:
                stems, names = numbering.coco_file
                stem, name = (stems or numbering.by_number).get(image, str(image)), numbering.name(category, names)
            boxes[stem].append(Box(name, (x, y, x + width, y + height), float(each["score"])))
        except (KeyError, TypeError, ValueError) as error:
            raise UserError(
                f"{path}, entry {number}, is not a COCO result ({error!r}): give image_id, category_id, bbox and score."
            ) from error
    return numbering.detections(boxes, path)


def read_text_labels(folder: Path, numbering: Numbering) -> list[Detections]:
    """A line is a class, the centre and the size as shares of the picture, and with `save_conf` a score."""
    boxes: dict[str, list[Box]] = {}
    for path in sorted(folder.glob("[!.]*.txt")):
        own, truth = boxes.setdefault(path.stem, []), numbering.truth_of(path.stem)
        if truth is None:
            continue
        for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
            try:
                label, x, y, width, height, *score = map(float, line.split() or "0" * 5)
                if len(score) > 1 or not label.is_integer():
                    raise ValueError("too many numbers")
            except ValueError as error:
                raise UserError(
                    f"{path}, line {number}, is not a box: it needs a class, x, y, width, height and perhaps a score."
                ) from error
            if line.strip():
                corners = (np.array([x, y] * 2) + np.array([-width, -height, width, height]) / 2) * (
                    (truth.width, truth.height) * 2
                )
                own.append(
                    Box(numbering.name(int(label), numbering.yolo_names), corners.tolist(), score[0] if score else None)
                )
    return numbering.detections(boxes, folder)
