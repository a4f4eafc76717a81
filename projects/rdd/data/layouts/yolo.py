"""YOLO text: one file for each image and one line for each box. The class names are in a separate file."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import yaml

from rdd.data.files.tree import File, split_named
from rdd.data.findings import SHADOWED
from rdd.data.layouts.documents import MAX_IMAGE_LABEL_BYTES, BrokenLabels, read_text
from rdd.data.layouts.labels import Box, ImageToWrite, Labels, by_split, centred_box, enclosing_box, number, write_file
from rdd.data.layouts.pairing import Layout, Pairing
from rdd.data.layouts.yolo_names import is_names_file
from rdd.errors import UserError


def find(pairing: Pairing) -> None:
    for file in pairing.files(".txt"):
        images = pairing.index.beside(file.directory, file.stem)
        if not images:
            _sort_lone_text(pairing, file)
        elif images[0] in pairing.paired and pairing.paired[images[0]].layout != Layout.YOLO:
            pairing.findings.notes[SHADOWED] += 1
        else:
            _pair_yolo(pairing, file, images)


def _pair_yolo(pairing: Pairing, file: File, images: list[File]) -> None:
    names = pairing.yolo_names.for_folder(file.directory.path)
    try:
        labels = read_yolo(file.path, names)
    except BrokenLabels as error:
        pairing.report_unreadable(file, error, images)
        return
    if names is None and labels.boxes:
        raise UserError(
            f"{file.path} gives classes as numbers, and no file names them: put a classes.txt in the dataset's "
            "folder, with the name of class 0 on its first line, of class 1 on its second, and so on."
        )
    pairing.claim(Layout.YOLO, file, labels, images)


def _sort_lone_text(pairing: Pairing, file: File) -> None:
    """Classifies a text file without an image: a split list, a note, or labels whose image is missing."""
    if split_named(file.stem):
        pairing.lists.append(file)
    elif not is_names_file(file.name):
        with suppress(BrokenLabels):
            labels = read_yolo(file.path, None)
            if labels.boxes or (not labels.faults and "labels" in file.directory.parts):
                pairing.claim(Layout.YOLO, file, labels, [])


def read_yolo(path: Path, names: Mapping[int, str] | None) -> Labels:
    """Without `names`, each class is called by its number."""
    labels = Labels(normalised=True)
    for line_number, line in enumerate(read_text(path, MAX_IMAGE_LABEL_BYTES).splitlines(), 1):
        if fields := line.partition("#")[0].split():
            with labels.entry(f"line {line_number}"):
                class_id, *values = map(number, fields)
                labels.add(_name(class_id, names), _box(values))
    return labels


def _name(class_id: float, names: Mapping[int, str] | None) -> str:
    if not class_id.is_integer() or class_id < 0:
        raise ValueError(f"{class_id:g} is not a class number")
    if names is not None and int(class_id) not in names:
        raise ValueError(f"class {class_id:g} has no name in the list of {len(names)} classes")
    return f"{class_id:g}" if names is None else names[int(class_id)]


def _box(values: list[float]) -> Box:
    if len(values) < 4:
        raise ValueError("a box needs five numbers: class, centre x, centre y, width and height")
    # An odd value at the end is a score or a track number.
    xs, ys = values[0:-1:2], values[1::2]
    return centred_box(*values[:4]) if len(xs) == 2 else enclosing_box(xs, ys)


def format_yolo(labels: Labels, classes: Sequence[str]) -> str:
    """The text for one image, whose `size` must be set."""
    assert labels.size is not None
    width, height = labels.size
    lines = []
    for name, (x1, y1, x2, y2) in zip(labels.names, labels.boxes, strict=True):
        values = ((x1 + x2) / 2 / width, (y1 + y2) / 2 / height, (x2 - x1) / width, (y2 - y1) / height)
        lines.append(f"{classes.index(name)} {' '.join(f'{value:.9f}' for value in values)}\n")
    return "".join(lines)


def format_yaml(classes: Sequence[str], folders: Mapping[str, str], origin: str = "") -> str:
    """A data.yaml. `folders` gives the image folder of each split."""
    content = {**({"description": origin} if origin else {}), **folders, "nc": len(classes), "names": list(classes)}
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)


def write(folder: Path, items: Sequence[ImageToWrite], classes: Sequence[str], origin: str) -> None:
    paths = [folder / "labels" / item.split / item.name.with_suffix(".txt") for item in items]
    for item, path in zip(items, paths, strict=True):
        write_file(path, format_yolo(item.labels(item.name.name), classes))
    splits = by_split(items)
    folders: dict[str, str] = {split: f"images/{split}" for split in ("train", "val", "test") if split in splits}
    write_file(folder / "data.yaml", format_yaml(classes, folders or {"train": "images"}, origin))
    if "" in splits:
        # These go to a labelling tool, and LabelImg looks for the names beside the labels.
        for parent in {path.parent for path in paths}:
            write_file(parent / "classes.txt", "".join(f"{name}\n" for name in classes))
