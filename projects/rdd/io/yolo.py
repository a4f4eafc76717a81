"""YOLO text: one file an image, a line a box, and the class names in a file of their own."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from rdd.io.labels import (
    MAX_IMAGE_LABEL_BYTES,
    Box,
    BrokenLabels,
    Labels,
    centred_box,
    enclosing_box,
    number,
    read_limited,
    read_text,
)

YAML_SUFFIXES = (".yaml", ".yml")


def read_yolo(path: Path, names: Mapping[int, str] | None) -> Labels:
    """Without `names`, each class is called by its number."""
    labels = Labels(normalised=True)
    for line_number, line in enumerate(read_text(path, MAX_IMAGE_LABEL_BYTES).splitlines(), 1):
        if fields := line.partition("#")[0].split():
            try:
                class_id, *values = map(number, fields)
                labels.add(_name(class_id, names), _box(values))
            except ValueError as error:
                labels.faults.append(f"line {line_number}: {error}")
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


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        # This loader leaves every value as text, so that a class called `no` or `00` keeps its name.
        content = yaml.load(read_limited(path, MAX_IMAGE_LABEL_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise BrokenLabels(path, f"is not valid YAML ({' '.join(str(error).split())[:200]}): mend it") from error
    return content if isinstance(content, dict) else {}


def read_names(path: Path) -> dict[int, str]:
    """Class names by number, from a dataset's YAML or a file with a name a line. Empty where the file has none."""
    if path.suffix.lower() not in YAML_SUFFIXES:
        names = [name for line in read_text(path, MAX_IMAGE_LABEL_BYTES).splitlines() if (name := line.strip())]
        return _label_studio_numbers(path.with_name("notes.json"), names) or dict(enumerate(names))
    listed = read_yaml(path).get("names", [])
    pairs = {str(index): name for index, name in enumerate(listed)} if isinstance(listed, list) else listed
    if not isinstance(pairs, dict) or not all(
        key.isdecimal() and len(key) < 10 and isinstance(name, str) for key, name in pairs.items()
    ):
        raise BrokenLabels(path, "does not list its class names: write them as `names: [D00, D10, D20, D40]`")
    return {int(key): name for key, name in pairs.items()}


def _label_studio_numbers(notes: Path, names: list[str]) -> dict[int, str]:
    """Label Studio lets a project choose its class numbers, and then records them only in its notes."""
    try:
        categories = json.loads(read_limited(notes, MAX_IMAGE_LABEL_BYTES))["categories"]
        return {int(category["id"]): name for category, name in zip(categories, names, strict=True)}
    except (BrokenLabels, ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return {}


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
