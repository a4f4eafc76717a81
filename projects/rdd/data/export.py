"""Writing labelled images as a new dataset in Pascal VOC, YOLO or COCO format."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from rich.progress import track

from rdd.console import console
from rdd.data.output import new_folder
from rdd.data.tree import stem_key
from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.coco import format_coco
from rdd.io.images import read_header, read_image, write_image
from rdd.io.labels import Labels
from rdd.io.voc import format_voc
from rdd.io.yolo import format_yaml, format_yolo

_HEIF_SUFFIXES = (".heic", ".heif")


@dataclass(frozen=True)
class Item:
    source: Path
    name: PurePosixPath  # in the new dataset, with its subfolder
    split: str  # empty where the new dataset has no split
    boxes: Detections

    def labels(self, file_name: str) -> Labels:
        corners = [tuple(box) for box in self.boxes.boxes.tolist()]
        return Labels(self.boxes.names, corners, file_name, (self.boxes.width, self.boxes.height))


@dataclass(frozen=True)
class Exported:
    images: int
    boxes: int
    encoded_again: int
    renamed: int


def export(items: Sequence[Item], classes: Sequence[str], to: str, out: Path, origin: str = "") -> Exported:
    """`origin` says who or what made the labels. `out` appears once it is whole."""
    write_labels, image_folder = _FORMATS[to]
    # Tools disagree about EXIF orientation and few open HEIC, so these are stored as plain upright pictures.
    to_encode = {item.source for item in items if _is_heif(item.source) or read_header(item.source).orientation != 1}
    named, renamed = _name_apart(items)
    with new_folder(out) as folder:
        for item in track(named, "Copying images", console=console, transient=True, disable=not console.is_terminal):
            target = folder / image_folder.format(split=item.split) / item.name
            target.parent.mkdir(parents=True, exist_ok=True)
            if item.source in to_encode:
                write_image(target, read_image(item.source).pixels)
            else:
                shutil.copyfile(item.source, target)
        write_labels(folder, named, classes, origin)
    return Exported(len(items), sum(len(item.boxes) for item in items), len(to_encode), renamed)


def require_new_place(out: Path, to: str) -> None:
    if to not in _FORMATS:
        raise UserError(f"--to {to} is not a format: choose from {', '.join(_FORMATS)}.")
    if out.suffix.lower() in (".json", ".xml", ".txt", ".yaml"):
        raise UserError(f"--out {out} looks like a file: name a new folder, for the images and their labels.")


def _is_heif(path: Path) -> bool:
    return path.suffix.lower() in _HEIF_SUFFIXES


def _name_apart(items: Sequence[Item]) -> tuple[list[Item], int]:
    """Label files go by stem, so a second image of the same stem gets a number."""
    originals = {stem_key(str(item.name.with_suffix(""))) for item in items}
    taken, named, renamed = set(), [], 0
    for item in items:
        stem, number = str(item.name.with_suffix("")), 1
        name = stem
        while stem_key(name) in taken or (number > 1 and stem_key(name) in originals):
            number += 1
            name = f"{stem}_{number}"
        taken.add(stem_key(name))
        renamed += number > 1
        named.append(replace(item, name=PurePosixPath(name + (".jpg" if _is_heif(item.source) else item.name.suffix))))
    return named, renamed


def _write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)


def _by_split(items: Sequence[Item]) -> dict[str, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[item.split].append(item)
    return groups


def _write_voc(folder: Path, items: Sequence[Item], classes: Sequence[str], origin: str) -> None:
    for item in items:
        _write(folder / "Annotations" / item.name.with_suffix(".xml"), format_voc(item.labels(item.name.name), origin))
    for split, group in _by_split(items).items():
        lines = "".join(f"{item.name.with_suffix('')}\n" for item in group)
        _write(folder / "ImageSets/Main" / f"{split or 'default'}.txt", lines)


def _write_yolo(folder: Path, items: Sequence[Item], classes: Sequence[str], origin: str) -> None:
    paths = [folder / "labels" / item.split / item.name.with_suffix(".txt") for item in items]
    for item, path in zip(items, paths, strict=True):
        _write(path, format_yolo(item.labels(item.name.name), classes))
    splits = _by_split(items)
    folders: dict[str, str] = {split: f"images/{split}" for split in ("train", "val", "test") if split in splits}
    _write(folder / "data.yaml", format_yaml(classes, folders or {"train": "images"}, origin))
    if "" in splits:
        # These go to a labelling tool, and LabelImg looks for the names beside the labels.
        for parent in {path.parent for path in paths}:
            _write(parent / "classes.txt", "".join(f"{name}\n" for name in classes))


def _write_coco(folder: Path, items: Sequence[Item], classes: Sequence[str], origin: str) -> None:
    for split, group in _by_split(items).items():
        text = format_coco((item.labels(str(item.name)) for item in group), classes, origin)
        _write(folder / "annotations" / f"instances_{split or 'default'}.json", text)


_FORMATS: dict[str, tuple[Callable[[Path, Sequence[Item], Sequence[str], str], None], str]] = {
    "voc": (_write_voc, "JPEGImages"),
    "yolo": (_write_yolo, "images/{split}"),
    "coco": (_write_coco, "images/{split}"),
}
