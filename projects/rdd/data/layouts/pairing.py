"""Pairing each image under a root with its labels, in whichever format they are."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from rdd.data.files.image_index import ImageIndex
from rdd.data.files.tree import Directory, File, path_parts
from rdd.data.findings import BACKGROUND, SHADOWED, UNLABELLED, Findings, Kind
from rdd.data.layouts.documents import BrokenLabels, Record, read_json
from rdd.data.layouts.labels import Labels
from rdd.data.layouts.yolo_names import YoloNames
from rdd.io.images import IMAGE_SUFFIXES

LABEL_SUFFIXES = (".json", ".png", ".txt", ".xml")


class Layout(StrEnum):
    VOC = "Pascal VOC"
    COCO = "COCO"
    YOLO = "YOLO"
    CVAT = "CVAT"
    LABELME = "labelme"
    SUPERVISELY = "Supervisely"
    MASKS = "masks"  # and no boxes

    @property
    def is_whole_set(self) -> bool:
        """Whether one file labels many images."""
        return self in (Layout.COCO, Layout.CVAT)


@dataclass(slots=True)
class Pair:
    image: File
    source: File  # the label file, or the image itself if it has no YOLO file and so no object
    layout: Layout
    labels: Labels
    stated_splits: tuple[str, ...] = ()  # what a COCO file's name or a CVAT project says


class Pairing:
    """Which labels each image has. Each layout claims the images that its files label."""

    def __init__(self, root: Path, directories: list[Directory], findings: Findings) -> None:
        self.directories, self.findings = directories, findings
        self.index = ImageIndex(image for directory in directories for image in directory.images)
        self.paired: dict[File, Pair] = {}
        self.lost: dict[File, None] = {}  # images whose problem is already reported
        self.masks: dict[File, File] = {}
        self.orphans: list[File] = []  # label files with boxes, for which no image was found
        self._json_keys: dict[File, frozenset[str]] = {}
        self.yolo_names = YoloNames(root)
        self.cvat_files: list[File] = []  # XML that turned out not to be Pascal VOC
        self.lists: list[File] = []  # train.txt, val.txt and similar lists

    @property
    def pairs(self) -> list[Pair]:
        return [self.paired[image] for each in self.directories for image in each.images if image in self.paired]

    def files(self, suffix: str) -> Iterator[File]:
        assert suffix in LABEL_SUFFIXES  # the cache watches only these suffixes
        return (file for directory in self.directories for file in directory.others if file.suffix == suffix)

    def json_files(self, *keys: str) -> Iterator[tuple[File, Record]]:
        """The JSON files whose object has these keys. Keys are remembered, so other formats' files are parsed once."""
        # CVAT writes the same images into several COCO files; those with the boxes are called instances_*.
        for file in sorted(self.files(".json"), key=lambda file: not file.stem.startswith("instances")):
            if file in self._json_keys and not self._json_keys[file].issuperset(keys):
                continue
            try:
                content = read_json(file.path)
            except BrokenLabels as error:
                content = {}
                if images := self.images_of(file):
                    self.report_unreadable(file, error, images)
                else:
                    self.report_unreadable_set(file, error)
            self._json_keys[file] = frozenset(content)
            if self._json_keys[file].issuperset(keys):
                yield file, content

    def read_json_files(self, read: Callable[[Path, Record], Labels], *keys: str) -> Iterator[tuple[File, Labels]]:
        """The labels of each JSON file with these keys, for formats with one file for each image."""
        for file, content in self.json_files(*keys):
            try:
                yield file, read(file.path, content)
            except BrokenLabels as error:
                self.report_unreadable(file, error, self.images_of(file))

    def images_of(self, file: File, stated_name: str = "") -> list[File]:
        """The images that match a label file called `a.json` or `a.jpg.json`."""
        stem, suffix = os.path.splitext(file.stem)
        found = self.index.beside(file.directory, file.stem, path_parts(stated_name)[-1])
        return found or (self.index.beside(file.directory, stem, file.stem) if suffix.lower() in IMAGE_SUFFIXES else [])

    def claim_each(self, layout: Layout, files: Iterable[tuple[File, Labels]]) -> None:
        """Pairs files that label one image each: by the file's own name, or else by the name inside it."""
        renamed = []
        for file, labels in files:
            # The file's own name is trusted before the name inside it, which goes stale when images are renamed.
            if images := self.images_of(file, labels.file_name):
                self.claim(layout, file, labels, images)
            else:
                renamed.append((file, labels))
        for file, labels in renamed:
            name = path_parts(labels.file_name)[-1]
            images = self.index.beside(file.directory, os.path.splitext(name)[0], name)
            free = [each for each in images if each not in self.paired or self.paired[each].layout != layout]
            self.claim(layout, file, labels, free)

    def report_unreadable_set(self, file: File, error: BrokenLabels) -> None:
        self.report_unreadable(file, error, [])
        self.findings.broken_sets.append(self.findings.problems[-1])

    def report_unreadable(self, file: File, error: BrokenLabels, images: list[File]) -> None:
        self.findings.report(file.path, Kind.UNREADABLE_LABELS, f"it {error.cause}", images[0].path if images else None)
        self.lost.update(dict.fromkeys(images))

    def claim(self, layout: Layout, file: File, labels: Labels, images: list[File], split: str | None = None) -> None:
        if len(images) != 1:
            name = labels.file_name if layout.is_whole_set else file.stem
            rivals = " and ".join(str(image.path) for image in images[:2])
            cause = f"they fit both {rivals}: rename one" if images else f"no image {name!r} is left for them: add it"
            self.findings.report(file.path, Kind.UNMATCHED_LABELS, f"{cause}, or remove the labels")
            self.lost.update(dict.fromkeys(images))
            if labels.boxes and not images:
                self.orphans.append(file)
            return
        image = images[0]
        first = self.paired.setdefault(image, Pair(image, file, layout, labels))
        if first.layout != layout:
            self.findings.notes[SHADOWED] += 1
        elif not first.labels.boxes and labels.boxes:
            first.source, first.labels = file, labels
        elif labels.boxes and (labels.names, labels.boxes) != (first.labels.names, first.labels.boxes):
            detail = f"{image.name} has other labels in {first.source.path}, which are used: remove one set"
            self.findings.report(file.path, Kind.DUPLICATE_LABELS, detail)
        if split and split not in first.stated_splits:
            first.stated_splits += (split,)

    def settle_images_without_labels(self) -> None:
        doubted = {file.directory.place: file for file in self.orphans}
        for directory in self.directories:
            orphan = doubted.get(directory.place)
            formats = {self.paired[image].layout for image in directory.images if image in self.paired}
            for image in directory.images:
                if image in self.paired or image in self.lost:
                    continue
                self.findings.without_labels.append(image.path)
                if orphan and formats == {Layout.YOLO}:
                    cause = (
                        f"it has no labels and is left out, since an unmatched file such as {orphan.path} may be "
                        "meant for it"
                    )
                    self.findings.report(image.path, Kind.UNMATCHED_IMAGE, cause)
                elif formats == {Layout.YOLO}:
                    self.paired[image] = Pair(image, image, Layout.YOLO, Labels())
                    self.findings.notes[BACKGROUND] += 1
                elif formats:
                    self.findings.report(image.path, Kind.UNMATCHED_IMAGE, "it has no labels, and is left out")
                else:
                    self.findings.notes[UNLABELLED] += 1
