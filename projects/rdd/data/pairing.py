"""Pairing each image under a root with its labels, in whichever format they are."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rdd.data.findings import Findings, Kind
from rdd.data.image_index import ImageIndex
from rdd.data.tree import Directory, File, path_parts, split_mentioned, split_named
from rdd.data.yolo_names import YoloNames, is_names_file
from rdd.errors import UserError
from rdd.io.coco import read_coco
from rdd.io.labels import BrokenLabels, Labels
from rdd.io.voc import read_voc
from rdd.io.yolo import read_yolo

UNLABELLED = "images in folders without labels, left out"
BACKGROUND = "images without a YOLO label file, taken to show no damage"
SHADOWED = "label files not used, since another format labels the same image (VOC comes first, then COCO, then YOLO)"


@dataclass(slots=True)
class Pair:
    image: File
    source: File  # the label file; the image itself where YOLO's missing file means no object
    labels: Labels
    stated_splits: tuple[str, ...] = ()  # what the names of COCO files say


class Pairing:
    """Reads every label file under a root once."""

    def __init__(self, root: Path, directories: list[Directory], findings: Findings) -> None:
        self._directories, self._findings = directories, findings
        self._index = ImageIndex(image for directory in directories for image in directory.images)
        self._paired: dict[File, Pair] = {}
        self._accounted_for: set[File] = set()  # images whose trouble is already reported
        self.yolo_names = YoloNames(root)
        self.lists: list[File] = []  # train.txt and its like

        self._read_voc()
        self._read_coco()
        self._read_yolo()
        self._settle_images_without_labels()
        self.pairs = [self._paired[image] for each in directories for image in each.images if image in self._paired]

    def _files(self, suffix: str) -> Iterator[File]:
        return (file for directory in self._directories for file in directory.others if file.suffix == suffix)

    def _read_voc(self) -> None:
        renamed = []
        for file in self._files(".xml"):
            try:
                labels = read_voc(file.path)
            except BrokenLabels as error:
                self._report_unreadable(file, error, self._index.beside(file.directory, file.stem))
                continue
            # The file's own name is trusted before the name inside it, which goes stale when images are renamed.
            if images := self._index.beside(file.directory, file.stem, path_parts(labels.file_name)[-1]):
                self._claim(file, labels, images)
            else:
                renamed.append((file, labels))
        for file, labels in renamed:
            name = path_parts(labels.file_name)[-1]
            images = self._index.beside(file.directory, os.path.splitext(name)[0], name)
            self._claim(file, labels, [image for image in images if image not in self._paired])

    def _read_coco(self) -> None:
        split_folders = {each.split for each in self._directories if each.images} & {"train", "val"}
        # CVAT writes the same images into several files; those with the boxes are called instances_*.
        for file in sorted(self._files(".json"), key=lambda file: not file.stem.startswith("instances")):
            try:
                coco = read_coco(file.path)
            except BrokenLabels as error:
                self._report_unreadable(file, error, [])
                continue
            if coco is None:
                continue
            for fault in coco.faults:
                self._findings.report(file.path, Kind.UNREADABLE_BOX, f"{fault}; left out")
            split = split_mentioned(file.stem)
            for labels in coco.images:
                images = self._index.at_path(labels.file_name, file.directory, split)
                if split in split_folders and len(path_parts(labels.file_name)) == 1:
                    # A name that is missing from train/ does not mean its namesake in val/ or test/.
                    images = [image for image in images if image.directory.split in (split, None)]
                pair = self._claim(file, labels, images)
                if pair and split and split not in pair.stated_splits:
                    pair.stated_splits += (split,)

    def _read_yolo(self) -> None:
        for file in self._files(".txt"):
            images = self._index.beside(file.directory, file.stem)
            if not images:
                self._sort_lone_text(file)
            elif images[0] in self._paired and self._paired[images[0]].source.suffix != ".txt":
                self._findings.notes[SHADOWED] += 1
            else:
                self._pair_yolo(file, images)

    def _pair_yolo(self, file: File, images: list[File]) -> None:
        names = self.yolo_names.for_folder(file.directory.path)
        try:
            labels = read_yolo(file.path, names)
        except BrokenLabels as error:
            self._report_unreadable(file, error, images)
            return
        if names is None and labels.boxes:
            raise UserError(
                f"{file.path} gives classes as numbers, and no file names them: put a classes.txt in the dataset's "
                "folder, with the name of class 0 on its first line, of class 1 on its second, and so on."
            )
        self._claim(file, labels, images)

    def _sort_lone_text(self, file: File) -> None:
        """A text file without an image is a list, a note, or labels whose image is gone."""
        if split_named(file.stem):
            self.lists.append(file)
        elif not is_names_file(file.name):
            with suppress(BrokenLabels):
                labels = read_yolo(file.path, None)
                if labels.boxes or (not labels.faults and "labels" in file.directory.parts):
                    self._claim(file, labels, [])

    def _report_unreadable(self, file: File, error: BrokenLabels, images: list[File]) -> None:
        self._findings.report(file.path, Kind.UNREADABLE_LABELS, f"it {error.cause}")
        self._accounted_for.update(images)

    def _claim(self, file: File, labels: Labels, images: list[File]) -> Pair | None:
        if len(images) != 1:
            name = labels.file_name if file.suffix == ".json" else file.stem
            rivals = " and ".join(str(image.path) for image in images[:2])
            cause = f"they fit both {rivals}: rename one" if images else f"no image {name!r} is left for them: add it"
            self._findings.report(file.path, Kind.UNMATCHED_LABELS, f"{cause}, or remove the labels")
            self._accounted_for.update(images)
            return None
        image = images[0]
        first = self._paired.setdefault(image, Pair(image, file, labels))
        if first.source.suffix != file.suffix:
            self._findings.notes[SHADOWED] += 1
        elif not first.labels.boxes and labels.boxes:
            first.source, first.labels = file, labels
        elif labels.boxes and (labels.names, labels.boxes) != (first.labels.names, first.labels.boxes):
            detail = f"{image.name} has other labels in {first.source.path}, which are used: remove one set"
            self._findings.report(file.path, Kind.DUPLICATE_LABELS, detail)
        return first

    def _settle_images_without_labels(self) -> None:
        for directory in self._directories:
            formats = {self._paired[image].source.suffix for image in directory.images if image in self._paired}
            for image in directory.images:
                if image in self._paired or image in self._accounted_for:
                    continue
                if formats == {".txt"}:
                    self._paired[image] = Pair(image, image, Labels())
                    self._findings.notes[BACKGROUND] += 1
                elif formats:
                    self._findings.report(image.path, Kind.UNMATCHED_IMAGE, "it has no labels, and is left out")
                else:
                    self._findings.notes[UNLABELLED] += 1
