"""Writing labelled images as a new dataset in Pascal VOC, YOLO or COCO format."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from rich.progress import track

from rdd.console import console
from rdd.data.files.tree import stem_key
from rdd.data.layouts import coco, voc, yolo
from rdd.data.layouts.labels import ImageToWrite
from rdd.errors import UserError
from rdd.io.atomic import new_folder
from rdd.io.images import read_header, read_image, write_image

_HEIF_SUFFIXES = (".heic", ".heif")


@dataclass(frozen=True)
class Exported:
    images: int
    boxes: int
    encoded_again: int
    renamed: int


def export(items: Sequence[ImageToWrite], classes: Sequence[str], to: str, out: Path, origin: str = "") -> Exported:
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


def _name_apart(items: Sequence[ImageToWrite]) -> tuple[list[ImageToWrite], int]:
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


_FORMATS: dict[str, tuple[Callable[[Path, Sequence[ImageToWrite], Sequence[str], str], None], str]] = {
    "voc": (voc.write, "JPEGImages"),
    "yolo": (yolo.write, "images/{split}"),
    "coco": (coco.write, "images/{split}"),
}
