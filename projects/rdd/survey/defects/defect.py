"""A defect, and the picture that shows it best."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from rdd.detections import Detections
from rdd.io.drawing import draw_detections
from rdd.io.images import Picture, write_image
from rdd.survey.defects.sampling import shrink

PICTURES = "pictures"
CROP_SIDE = 640
FRAME_SIDE = 1920


@dataclass(frozen=True)
class Sighting:
    """One detection. `file` indexes the scan's files, and `box` is in fractions of the upright picture."""

    file: int
    video_time: float | None
    placed: bool
    label: int
    score: float
    box: tuple[float, ...]

    @property
    def merit(self) -> tuple[bool, float]:
        """A good picture has a position, and shows the defect surely, from close by and whole."""
        x1, y1, x2, y2 = self.box
        whole = min(x1, y1, 1 - x2, 1 - y2) > 0.005
        return self.placed, self.score * abs((x2 - x1) * (y2 - y1)) ** 0.25 * (1 if whole else 0.7)


@dataclass
class Defect:
    """`serial` counts within a scan. `score` is the highest of all sightings."""

    scan: int
    serial: int
    best: Sighting
    score: float
    sightings: int = 1

    @property
    def picture(self) -> str:
        return f"{PICTURES}/{self.scan + 1}-{self.serial + 1:05}.jpg"

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        sighting = Sighting(**fields["best"] | {"box": tuple(fields["best"]["box"])})
        return cls(fields["scan"], fields["serial"], sighting, fields["score"], fields["sightings"])


def write_picture(out: Path, defect: Defect, picture: Picture, classes: tuple[str, ...], whole_frame: bool) -> None:
    """A crop shows little but the road, so that few faces and number plates travel with a report."""
    size = np.array([picture.width, picture.height] * 2)
    box = np.array(defect.best.box) * size
    margin = 0.1 * (box[2:] - box[:2]) + 0.025 * size.max()
    window = np.r_[0, 0, size[2:]] if whole_frame else np.r_[box[:2] - margin, box[2:] + margin].clip(0, size)
    x1, y1, x2, y2 = window.round().astype(int).tolist()
    pixels = shrink(picture.pixels[y1:y2, x1:x2], FRAME_SIDE if whole_frame else CROP_SIDE)
    marked = Detections((box - [x1, y1] * 2)[None], np.array([defect.best.label]), None, classes, "", x2 - x1, y2 - y1)
    write_image(out / defect.picture, draw_detections(pixels, marked, captions=whole_frame))
