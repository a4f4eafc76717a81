"""Writing labelled images as a new dataset in Pascal VOC, YOLO or COCO format."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from rich.progress import track

from rdd.console import console
from rdd.data.files.tree import MASKS_FOLDER, stem_key
from rdd.data.layouts import coco, voc, yolo
from rdd.data.layouts.labels import ImageToWrite, write_file
from rdd.errors import UserError
from rdd.io.atomic import new_folder
from rdd.io.images import UnreadableImage, read_header, read_image, write_image

_HEIF_SUFFIXES = (".heic", ".heif")
_CHECKED_SIDE = 64  # decoding at any size shows whether a file is whole


@dataclass(frozen=True)
class Exported:
    images: int
    boxes: int
    encoded_again: int
    renamed: int
    unreadable: list[UnreadableImage]  # left out


def export(items: Sequence[ImageToWrite], classes: Sequence[str], to: str, out: Path, origin: str = "") -> Exported:
    """Writes the dataset to `out`, which appears only when it is complete. `origin` says what made the labels."""
    write_labels, image_folder = _FORMATS[to]
    # Tools disagree about EXIF orientation and few open HEIC, so these are stored as plain upright pictures.
    to_encode = {item.source for item in items if _is_heif(item.source) or read_header(item.source).orientation != 1}
    named, renamed = _name_apart(items)
    copied, unreadable = [], []
    with new_folder(out) as folder:
        for item in track(named, "Copying images", console=console, transient=True, disable=not console.is_terminal):
            try:
                picture = read_image(item.source, None if item.source in to_encode else _CHECKED_SIDE)
            except UnreadableImage as error:
                unreadable.append(error)
                continue
            copied.append(item)
            target = folder / image_folder.format(split=item.split) / item.name
            target.parent.mkdir(parents=True, exist_ok=True)
            if item.source in to_encode:
                write_image(target, picture.pixels)
            else:
                shutil.copyfile(item.source, target)
            if item.mask:
                place = target.relative_to(folder).parts[1:]
                write_file(folder.joinpath(MASKS_FOLDER, *place).with_suffix(".png"), item.mask.read_bytes())
        if not copied:
            raise unreadable[0]
        write_labels(folder, copied, classes, origin)
    encoded = sum(item.source in to_encode for item in copied)
    return Exported(len(copied), sum(len(item.boxes) for item in copied), encoded, renamed, unreadable)


def require_new_place(out: Path, to: str) -> None:
    if to not in _FORMATS:
        raise UserError(f"--to {to} is not a format: choose from {', '.join(_FORMATS)}.")
    if out.suffix.lower() in (".json", ".xml", ".txt", ".yaml"):
        raise UserError(f"--out {out} looks like a file: name a new folder, for the images and their labels.")


def _is_heif(path: Path) -> bool:
    return path.suffix.lower() in _HEIF_SUFFIXES


def _name_apart(items: Sequence[ImageToWrite]) -> tuple[list[ImageToWrite], int]:
    """Adds a number to an image whose stem is taken, because label files are matched by stem."""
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
