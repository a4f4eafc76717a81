"""What the label formats have in common."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from rdd.detections import Detections
from rdd.errors import UserError

Box = tuple[float, float, float, float]

MEGABYTE = 1_000_000
MAX_IMAGE_LABEL_BYTES = 2 * MEGABYTE
MAX_DATASET_LABEL_BYTES = 256 * MEGABYTE

# What neither XML nor a terminal can carry.
NOT_TEXT = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


class BrokenLabels(UserError):
    """A label file that cannot be read."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}.")
        self.cause = cause


@dataclass(slots=True)
class Labels:
    """The labels of one image as its file states them: names as spelled, corners unchecked."""

    names: list[str] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    file_name: str = ""
    size: tuple[float, float] | None = None  # width and height as the labelling tool saw them
    normalised: bool = False  # corners are fractions of the image, not pixels
    upright: bool = False  # the tool is known to have applied the EXIF orientation
    faults: list[str] = field(default_factory=list)  # why each entry that gave no box did not

    def add(self, name: str, box: Box) -> None:
        name = " ".join(name.split())
        if not name or NOT_TEXT.search(name):
            raise ValueError(f"{name[:30]!r} is not a class name")
        self.names.append(name)
        self.boxes.append(box)


def read_limited(path: Path, limit: int) -> bytes:
    try:
        if (size := path.stat().st_size) <= limit:
            return path.read_bytes()
    except OSError as error:
        raise BrokenLabels(path, f"cannot be read ({error.strerror}): check the file and its permissions") from error
    raise BrokenLabels(path, f"has {size:,} bytes, over the limit of {limit // MEGABYTE} MB: split or remove it")


def read_text(path: Path, limit: int) -> str:
    try:
        return read_limited(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BrokenLabels(path, "is not UTF-8 text: save it as UTF-8") from error


def number(value: object) -> float:
    """A finite number from text or JSON, else ValueError."""
    try:
        result = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not abs(result) < 1e9:  # NaN fails this too
        raise ValueError(f"{str(value)[:30]!r} is not a number such as 12.5")
    return result


def stated_size(width: object, height: object) -> tuple[float, float] | None:
    try:
        size = number(width), number(height)
    except ValueError:
        return None
    return size if min(size) > 0 else None


def enclosing_box(xs: list[float], ys: list[float]) -> Box:
    if not xs or len(xs) != len(ys):
        raise ValueError("the polygon is not a list of points")
    return min(xs), min(ys), max(xs), max(ys)


def rotated_box(box: Box, degrees: float) -> Box:
    """What encloses a box turned about its centre. CVAT exports the box before the turn, and the angle beside it."""
    if not degrees:
        return box
    x1, y1, x2, y2 = box
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    width, height = x2 - x1, y2 - y1
    return centred_box((x1 + x2) / 2, (y1 + y2) / 2, width * cos + height * sin, width * sin + height * cos)


def centred_box(x: float, y: float, width: float, height: float) -> Box:
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


@dataclass(frozen=True)
class ImageToWrite:
    """An image of a new dataset."""

    source: Path
    name: PurePosixPath  # in the new dataset, with its subfolder
    split: str  # empty where the new dataset has no split
    boxes: Detections

    def labels(self, file_name: str) -> Labels:
        corners = [tuple(box) for box in self.boxes.boxes.tolist()]
        return Labels(self.boxes.names, corners, file_name, (self.boxes.width, self.boxes.height))


def write_file(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode(errors="surrogateescape") if isinstance(content, str) else content)


def by_split(items: Sequence[ImageToWrite]) -> dict[str, list[ImageToWrite]]:
    groups = defaultdict(list)
    for item in items:
        groups[item.split].append(item)
    return groups
