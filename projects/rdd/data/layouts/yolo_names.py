"""Finding and reading the class names that go with a folder of YOLO labels."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from rdd.classes import class_key
from rdd.data.files.tree import is_structural
from rdd.data.layouts.documents import MAX_IMAGE_LABEL_BYTES, BrokenLabels, read_limited, read_text
from rdd.errors import UserError

YAML_SUFFIXES = (".yaml", ".yml")
_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_NOTES = "notes.json"  # Label Studio's
_USUAL_YAML_STEMS = ("data", "dataset")


def is_names_file(name: str) -> bool:
    return name.lower() in _LISTS or name.lower().endswith((".names", *YAML_SUFFIXES))


def names_files_above(root: Path) -> Iterator[Path]:
    """The files above a dataset's folder that may name its classes."""
    while folder := _whole_of(root):
        with suppress(OSError):
            yield from (*_names_files(folder), folder / _NOTES)
        root = folder


def _whole_of(folder: Path) -> Path | None:
    """The parent folder, if this one is only a part of a dataset, as export/valid is."""
    real = folder.resolve()
    return real.parent if real.name and is_structural(real.name) else None


def _names_files(folder: Path) -> list[Path]:
    return sorted(folder / name for name in os.listdir(folder) if is_names_file(name) and not name.startswith("."))


class YoloNames:
    """Finds a folder's class names in the nearest names file, in that folder or above it."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._found: dict[Path, dict[int, str] | None] = {}
        self.files: list[Path] = []

    def for_folder(self, folder: Path) -> dict[int, str] | None:
        if folder not in self._found:
            self._found[folder] = self._in_folder(folder) or self._above(folder)
        return self._found[folder]

    @property
    def declared(self) -> set[str]:
        """Every name in the files that were used, including classes without a box."""
        return {name for names in self._found.values() if names for name in names.values()}

    def _above(self, folder: Path) -> dict[int, str] | None:
        if folder != self._root and folder.is_relative_to(self._root):
            return self.for_folder(folder.parent)
        return self.for_folder(whole) if (whole := _whole_of(folder)) else None

    def _in_folder(self, folder: Path) -> dict[int, str] | None:
        found = {file: names for file in _names_files(folder) if (names := _read(file))}
        if not found:
            return None
        first = next(iter(found))
        for other, names in found.items():
            if _meaning(names) != _meaning(found[first]):
                raise UserError(f"{first} and {other} number the classes differently: move the wrong one away.")
        self.files += found
        return found[first]


def _meaning(names: dict[int, str]) -> dict[int, str]:
    return {number: class_key(name) for number, name in names.items()}


def _read(file: Path) -> dict[int, str]:
    try:
        return read_names(file)
    except BrokenLabels:
        if file.suffix.lower() in YAML_SUFFIXES and file.stem not in _USUAL_YAML_STEMS:
            return {}  # some other program's settings
        raise


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        # This loader leaves every value as text, so that a class called `no` or `00` keeps its name.
        content = yaml.load(read_limited(path, MAX_IMAGE_LABEL_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        raise BrokenLabels(path, f"is not valid YAML ({' '.join(str(error).split())[:200]}): correct it") from error
    return content if isinstance(content, dict) else {}


def read_names(path: Path) -> dict[int, str]:
    """Class names by number, from a dataset's YAML or a file with one name on each line. Empty if it has none."""
    if path.suffix.lower() not in YAML_SUFFIXES:
        lines = [line.strip() for line in re.split(r"\r*\n|\r", read_text(path, MAX_IMAGE_LABEL_BYTES))]
        names = [line for line in lines if line and not line.startswith("#")]
        return _label_studio_numbers(path.with_name(_NOTES), names) or _numbered_by_line(path, lines, names)
    listed = read_yaml(path).get("names", [])
    pairs = {str(index): name for index, name in enumerate(listed)} if isinstance(listed, list) else listed
    if not isinstance(pairs, dict) or not all(
        key.isdecimal() and len(key) < 10 and isinstance(name, str) for key, name in pairs.items()
    ):
        raise BrokenLabels(path, "does not list its class names: write them as `names: [D00, D10, D20, D40]`")
    return {int(key): name for key, name in pairs.items()}


def _numbered_by_line(path: Path, lines: list[str], names: list[str]) -> dict[int, str]:
    """Numbers the names by line. Blank and comment lines are refused, as tools differ on whether they count."""
    for number, (line, name) in enumerate(zip(lines, names, strict=False)):
        if line != name:
            raise BrokenLabels(
                path,
                f"line {number + 1} is {'a comment' if line else 'blank'}, so the number of {name!r} is in doubt: "
                f"delete the line, or put a name on it if class {number} is unused",
            )
        if (stated := re.match(r"(\d{1,4})[:=,\s]\s*[^\W\d]", name)) and int(stated[1]) != number:
            raise BrokenLabels(
                path,
                f"line {number + 1} is class {number}, but says {name!r}: "
                "write only the names, or number them in a data.yaml as `names: {1: D00, 2: D10}`",
            )
    return dict(enumerate(names))


def _label_studio_numbers(notes: Path, names: list[str]) -> dict[int, str]:
    """Label Studio lets a project choose its class numbers, and then records them only in its notes."""
    try:
        categories = json.loads(read_limited(notes, MAX_IMAGE_LABEL_BYTES))["categories"]
        return {int(category["id"]): name for category, name in zip(categories, names, strict=True)}
    except (BrokenLabels, ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return {}
