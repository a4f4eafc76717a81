"""Finding the class names that go with a folder of YOLO labels."""

from pathlib import Path

from rdd.classes import class_key
from rdd.data.tree import is_structural
from rdd.errors import UserError
from rdd.io.labels import BrokenLabels
from rdd.io.yolo import YAML_SUFFIXES, read_names

_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_USUAL_YAML_STEMS = ("data", "dataset")


def is_names_file(name: str) -> bool:
    return name.lower() in _LISTS or name.lower().endswith((".names", *YAML_SUFFIXES))


class YoloNames:
    """The nearest names file, in a folder or above it, names its classes."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._found: dict[Path, dict[int, str] | None] = {}
        self.files: list[Path] = []

    def for_folder(self, folder: Path) -> dict[int, str] | None:
        if folder not in self._found:
            self._found[folder] = self._in_folder(folder) or self._above(folder)
        return self._found[folder]

    def _above(self, folder: Path) -> dict[int, str] | None:
        if folder != self._root and folder.is_relative_to(self._root):
            return self.for_folder(folder.parent)
        # A root such as export/valid is a part of the dataset above it.
        real = folder.resolve()
        return self.for_folder(real.parent) if real.name and is_structural(real.name) else None

    def _in_folder(self, folder: Path) -> dict[int, str] | None:
        files = sorted(file for file in folder.iterdir() if is_names_file(file.name) and not file.name.startswith("."))
        found = {file: names for file in files if (names := _read(file))}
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
