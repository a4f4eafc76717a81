"""All that results are made from. With it, a survey is merged, compared and corrected without its footage."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rdd.survey.gps.fixes import to_points
from rdd.survey.gps.track import Route
from rdd.survey.journal import fingerprint
from rdd.survey.settings import SurveySettings

STEP_METRES = 5
CONFIRMED, REJECTED, REPAIRED = STATUSES = ("confirmed", "rejected", "repaired")
Span = tuple[float, float]
# A status and a class, either of which may be empty.
Correction = tuple[str, str]


@dataclass(slots=True, eq=False)
class Find:
    """A defect as one camera saw it on one pass. A weak find scored below the threshold, and has the `number` 0.

    Positions are longitude and latitude. It lies `metres` along one of its drive's routes.
    With the camera's height it has its own `position`, `right` of the camera's way, and an `extent` along and across.
    `beside` has the number and the box of each other find in its picture.
    """

    number: int
    name: str
    score: float
    recording: int
    time: float | None = None
    camera: tuple[float, float] | None = None
    route: int | None = None
    metres: float = 0
    source: str = ""
    video_time: float | None = None
    sightings: int = 1
    picture: str = ""
    box: tuple[float, ...] = ()
    position: tuple[float, float] | None = None
    right: float | None = None
    extent: tuple[float, float] | None = None
    beside: Sequence[Sequence[float]] = ()


@dataclass(eq=False)
class FilmedRoute:
    """`positions` are evenly spaced. The detector looked at the `seen` spans of metres."""

    positions: np.ndarray
    length: float
    seen: list[Span]

    def route(self) -> Route:
        metres = np.linspace(0, self.length, len(self.positions))
        return Route(metres, to_points(self.positions[:, 1], self.positions[:, 0]), metres)


@dataclass(eq=False)
class Drive:
    """What one command found in its footage. `models` has each model's name under its fingerprint."""

    key: str
    classes: list[str]
    models: dict[str, str]
    routes: list[FilmedRoute]
    finds: list[Find]
    weak_finds: list[Find] = field(default_factory=list)
    samples: int = 0
    problems: list[str] = field(default_factory=list)
    recordings: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    spacing: float = SurveySettings.spacing
    file_sizes: dict[str, int] = field(default_factory=dict)

    def name_of(self, find: Find) -> str:
        """The same in every survey that holds this drive."""
        return f"{self.key}:{find.number}"


@dataclass(eq=False)
class Road:
    """A line of the network. `key` is its `id`, with a count where several lines share that."""

    key: str
    id: str
    name: str | None
    positions: np.ndarray
    forward: bool = True
    backward: bool = True

    @property
    def street(self) -> str:
        return self.name or f"Road {self.id}"


@dataclass(eq=False)
class Findings:
    """Corrections are by `Drive.name_of`: those `inherited` from merged surveys, and those `reviewed` in this one.

    `keep_repeats` leaves each pass its own defects, as version 0.1.0 did.
    """

    drives: list[Drive]
    inherited: dict[str, Correction] = field(default_factory=dict)
    reviewed: dict[str, Correction] = field(default_factory=dict)
    stretch_length: float = SurveySettings.stretch_length
    roads: list[Road] | None = None
    earlier: "Findings | None" = None
    keep_repeats: bool = False

    @property
    def survey_id(self) -> str:
        """The last drive may gain defects without moving any number."""
        *others, last = self.drives
        return fingerprint([(d.key, _last_number(d)) for d in others] + [last.key]) if others else last.key

    @property
    def corrections(self) -> dict[str, Correction]:
        return self.inherited | self.reviewed

    @property
    def classes(self) -> list[str]:
        names = [name for drive in self.drives for name in drive.classes]
        return list(dict.fromkeys(names + [name for _, name in self.corrections.values() if name]))

    @property
    def routes(self) -> list[FilmedRoute]:
        return [route for drive in self.drives for route in drive.routes]

    @property
    def models(self) -> dict[str, str]:
        return {version: name for drive in self.drives for version, name in drive.models.items()}

    def numbered(self) -> Iterator[tuple[int, Drive, Find]]:
        """Each drive's numbers go on from those of the one before."""
        before = 0
        for drive in self.drives:
            yield from ((before + find.number, drive, find) for find in drive.finds)
            before += _last_number(drive)


def _last_number(drive: Drive) -> int:
    return drive.finds[-1].number if drive.finds else 0
