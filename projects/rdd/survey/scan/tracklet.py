"""One damage as it is followed through the pictures of a pass, and the picture that shows it best."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from rdd.detections import Detections
from rdd.io.drawing import draw_detections
from rdd.io.images import Picture, write_image
from rdd.survey.scan.sampling import shrink

CROP_SIDE = 640
FRAME_SIDE = 1920


@dataclass(frozen=True)
class Sighting:
    """One detection. `file` indexes the scan's files, and `box` is in fractions of the upright picture.

    `aspect` is that picture's height over its width.
    """

    file: int
    video_time: float | None
    placed: bool
    label: int
    score: float
    box: tuple[float, ...]
    aspect: float | None = None

    @property
    def is_whole(self) -> bool:
        x1, y1, x2, y2 = self.box
        return min(x1, y1, 1 - x2, 1 - y2) > 0.005

    @property
    def merit(self) -> tuple[bool, float]:
        """A good picture has a position, and shows the defect surely, from close by and whole."""
        x1, y1, x2, y2 = self.box
        return self.placed, self.score * abs((x2 - x1) * (y2 - y1)) ** 0.25 * (1 if self.is_whole else 0.7)


class FlowStep(NamedTuple):
    """How two points of the road moved between two pictures, each of which is a file and a video time."""

    before: tuple[int, float | None]
    after: tuple[int, float | None]
    start: list[float]
    end: list[float]


@dataclass
class Tracklet:
    """`serial` counts within a scan. `score` is the highest of all sightings.

    `whole` is the closest sighting that no edge of the picture cuts. It and the `steps` give the defect's size.
    `beside` has the serials and boxes of the other defects in its best picture.
    """

    scan: int
    serial: int
    best: Sighting
    score: float
    sightings: int = 1
    whole: Sighting | None = None
    steps: list[FlowStep] = field(default_factory=list)
    beside: list[tuple[int, list[float]]] = field(default_factory=list)

    def note_whole(self, sighting: Sighting) -> None:
        if sighting.is_whole and (not self.whole or sighting.box[3] > self.whole.box[3]):
            self.whole = sighting

    @property
    def picture(self) -> str:
        """Its name beside the journal."""
        return f"{self.scan + 1}-{self.serial + 1:05}.jpg"

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        def sighting(stored: dict[str, Any]) -> Sighting:
            return replace(Sighting(**stored), box=tuple(stored["box"]))

        whole = sighting(fields["whole"]) if fields.get("whole") else None
        steps = [FlowStep(*step) for step in fields.get("steps", ())]
        return replace(cls(**fields), best=sighting(fields["best"]), whole=whole, steps=steps)


def write_picture(out: Path, tracklet: Tracklet, picture: Picture, classes: tuple[str, ...], whole_frame: bool) -> None:
    """A crop shows little but the road, so that few faces and number plates travel with a report."""
    size = np.array([picture.width, picture.height] * 2)
    box = np.array(tracklet.best.box) * size
    margin = 0.1 * (box[2:] - box[:2]) + 0.025 * size.max()
    window = np.r_[0, 0, size[2:]] if whole_frame else np.r_[box[:2] - margin, box[2:] + margin].clip(0, size)
    x1, y1, x2, y2 = window.round().astype(int).tolist()
    pixels = shrink(picture.pixels[y1:y2, x1:x2], FRAME_SIDE if whole_frame else CROP_SIDE)
    marked = Detections(
        (box - [x1, y1] * 2)[None], np.array([tracklet.best.label]), None, classes, "", x2 - x1, y2 - y1
    )
    write_image(out / tracklet.picture, draw_detections(pixels, marked, captions=whole_frame))
