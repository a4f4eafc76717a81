"""Pairing each image under a root with its labels, in whichever format they are."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rdd.data.files.image_index import ImageIndex
from rdd.data.files.tree import Directory, File
from rdd.data.findings import BACKGROUND, SHADOWED, UNLABELLED, Findings, Kind
from rdd.data.layouts.labels import BrokenLabels, Labels
from rdd.data.layouts.yolo_names import YoloNames


@dataclass(slots=True)
class Pair:
    image: File
    source: File  # the label file; the image itself where YOLO's missing file means no object
    labels: Labels
    stated_splits: tuple[str, ...] = ()  # what the names of COCO files say


class Pairing:
    """Which labels each image has. Each layout claims the images that its files label."""

    def __init__(self, root: Path, directories: list[Directory], findings: Findings) -> None:
        self.directories, self.findings = directories, findings
        self.index = ImageIndex(image for directory in directories for image in directory.images)
        self.paired: dict[File, Pair] = {}
        self._accounted_for: set[File] = set()  # images whose trouble is already reported
        self.yolo_names = YoloNames(root)
        self.lists: list[File] = []  # train.txt and its like

    @property
    def pairs(self) -> list[Pair]:
        return [self.paired[image] for each in self.directories for image in each.images if image in self.paired]

    def files(self, suffix: str) -> Iterator[File]:
        return (file for directory in self.directories for file in directory.others if file.suffix == suffix)

    def report_unreadable(self, file: File, error: BrokenLabels, images: list[File]) -> None:
        self.findings.report(file.path, Kind.UNREADABLE_LABELS, f"it {error.cause}")
        self._accounted_for.update(images)

    def claim(self, file: File, labels: Labels, images: list[File]) -> Pair | None:
        if len(images) != 1:
            name = labels.file_name if file.suffix == ".json" else file.stem
            rivals = " and ".join(str(image.path) for image in images[:2])
            cause = f"they fit both {rivals}: rename one" if images else f"no image {name!r} is left for them: add it"
            self.findings.report(file.path, Kind.UNMATCHED_LABELS, f"{cause}, or remove the labels")
            self._accounted_for.update(images)
            return None
        image = images[0]
        first = self.paired.setdefault(image, Pair(image, file, labels))
        if first.source.suffix != file.suffix:
            self.findings.notes[SHADOWED] += 1
        elif not first.labels.boxes and labels.boxes:
            first.source, first.labels = file, labels
        elif labels.boxes and (labels.names, labels.boxes) != (first.labels.names, first.labels.boxes):
            detail = f"{image.name} has other labels in {first.source.path}, which are used: remove one set"
            self.findings.report(file.path, Kind.DUPLICATE_LABELS, detail)
        return first

    def settle_images_without_labels(self) -> None:
        for directory in self.directories:
            formats = {self.paired[image].source.suffix for image in directory.images if image in self.paired}
            for image in directory.images:
                if image in self.paired or image in self._accounted_for:
                    continue
                if formats == {".txt"}:
                    self.paired[image] = Pair(image, image, Labels())
                    self.findings.notes[BACKGROUND] += 1
                elif formats:
                    self.findings.report(image.path, Kind.UNMATCHED_IMAGE, "it has no labels, and is left out")
                else:
                    self.findings.notes[UNLABELLED] += 1
