"""What the label formats have in common."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from rdd.detections import Detections

Box = tuple[float, float, float, float]

LINE_WIDTH = 10  # pixels, as labelme paints a line into a mask

# Characters that XML or a terminal cannot carry.
NOT_TEXT = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


@dataclass(slots=True)
class Labels:
    """The labels of one image as its file states them: names as spelled, corners unchecked."""

    names: list[str] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    file_name: str = ""
    size: tuple[float, float] | None = None  # width and height as the labelling tool saw them
    normalised: bool = False  # corners are fractions of the image, not pixels
    upright: bool = False  # the tool is known to have applied the EXIF orientation
    faults: list[str] = field(default_factory=list)  # the reason for each entry that gave no box

    @contextmanager
    def entry(self, where: str) -> Iterator[None]:
        """Records a ValueError in this block as a fault, so that only this entry is lost."""
        try:
            yield
        except ValueError as error:
            self.faults.append(f"{where}: {error}")

    def add(self, name: object, box: Box) -> None:
        name = str(name) if isinstance(name, str | int) else ""
        name = " ".join(name.split())
        if not name or NOT_TEXT.search(name):
            raise ValueError(f"{name[:30]!r} is not a class name")
        self.names.append(name)
        self.boxes.append(box)


def corners_of(points: object) -> Box:
    """The box around a list of [x, y] pairs."""
    if not isinstance(points, list) or not all(isinstance(point, list) and len(point) == 2 for point in points):
        raise ValueError("its points are not pairs of x and y")
    return enclosing_box([number(x) for x, _ in points], [number(y) for _, y in points])


def line_box(box: Box, size: tuple[float, float] | None) -> Box:
    """Widens a line's box to at least LINE_WIDTH, because a horizontal or vertical line has no area."""

    def widened(start: float, end: float, limit: float) -> tuple[float, float]:
        margin = max(LINE_WIDTH - (end - start), 0) / 2
        return min(start, max(start - margin, 0)), max(end, min(end + margin, limit))

    width, height = size or (math.inf, math.inf)
    (x1, x2), (y1, y2) = widened(box[0], box[2], width), widened(box[1], box[3], height)
    return x1, y1, x2, y2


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
    """The box around a box rotated about its centre. CVAT exports the unrotated box and the angle."""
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
    mask: Path | None = None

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
