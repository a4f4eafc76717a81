"""One damage as it is followed through the pictures of a pass."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self


@dataclass(frozen=True)
class Sighting:
    """One detection. `file` indexes the scan's files, and `box` is in fractions of the upright picture.

    `aspect` is that picture's height over its width. The vehicle had driven `metres` since the scan began, and
    `step_metres` since the picture before. It `is_near` if it reaches into the nearer half of the road in view.
    """

    file: int
    video_time: float | None
    placed: bool
    label: int
    score: float
    box: tuple[float, ...]
    aspect: float | None = None
    metres: float = 0
    step_metres: float = 0
    is_near: bool = False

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
    `beside` has the serials and boxes of the other defects in its best picture. It was near from its
    `first` to its `last` sighting; if it never was, both are its closest.
    """

    scan: int
    serial: int
    best: Sighting
    score: float
    sightings: int = 1
    whole: Sighting | None = None
    steps: list[FlowStep] = field(default_factory=list)
    beside: list[tuple[int, list[float]]] = field(default_factory=list)
    first: Sighting | None = None
    last: Sighting | None = None
    parts: list[int] = field(default_factory=list)
    frame: str = ""
    picture_box: tuple[float, ...] | None = None

    def note(self, sighting: Sighting) -> None:
        if not self.last or (not self.last.is_near and (sighting.is_near or sighting.box[3] > self.last.box[3])):
            self.first = self.last = sighting
        elif sighting.is_near:
            self.last = sighting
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

        kept: dict[str, Any] = {
            name: sighting(fields[name]) for name in ("best", "whole", "first", "last") if fields.get(name)
        }
        return replace(cls(**fields | kept), steps=[FlowStep(*step) for step in fields.get("steps", ())])
