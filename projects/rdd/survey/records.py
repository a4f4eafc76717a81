"""All that a survey knows. With it, a survey is merged, compared and corrected without its footage."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rdd.survey.gps.fixes import to_points
from rdd.survey.gps.track import Route
from rdd.survey.names import PICTURES
from rdd.survey.network.road import Road
from rdd.survey.settings import STRETCH_LENGTH, SurveySettings

STEP_METRES = 5
Span = tuple[float, float]
Readings = NDArray[np.float32]


class Status(StrEnum):
    OPEN = "open"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"
    REPAIRED = "repaired"


class Field(StrEnum):
    STATUS = "status"
    CLASS = "class"
    RATING = "rating"


class Side(StrEnum):
    LEFT = "left"
    CENTRE = "centre"
    RIGHT = "right"


class Visibility(StrEnum):
    """Whether the road could be judged, or why not. Readings store a member's index, so new ones go last."""

    GOOD = "good"
    DARK = "dark"
    BLINDED = "blinded"
    BLURRED = "blurred"
    BLOCKED = "blocked"
    NO_PICTURES = "no pictures"


VISIBILITIES = list(Visibility)


@dataclass(eq=False)
class Source:
    """A clip or a photo. `id` comes from its content. An imported one has none until its file is given again."""

    id: str | None
    name: str
    size: int | None


@dataclass(slots=True, eq=False)
class Observation:
    """One damage as one camera saw it on one pass. `serial` counts within its run.

    A weak observation scored below the threshold, and has no `id`. Positions are (longitude, latitude). It lies
    `metres` along its run's `route`. With the camera's height, it also has its own `position`, its metres `right` of
    the camera's path, and its `extent` along and across the road.

    `box` is in shares of its `frame`, and `picture_box` in shares of its `picture`. An imported picture has neither:
    its box is drawn in. `beside` has the serial and box of each other observation in its picture. Continuous cracking
    has a `span`: its start and end, in metres from its place. One that a person `added` has a street picture as its
    frame.
    """

    serial: int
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
    id: str = ""
    frame: str = ""
    picture_box: tuple[float, ...] | None = None
    side: Side | None = None
    span: Span | None = None
    added: bool = False

    def identify(self, run_key: str) -> None:
        """Sets the id from what the detector saw, so that no clock, track or merge changes it."""
        self.id = fingerprint([run_key, self.serial, self.video_time, self.box])

    @property
    def own_picture(self) -> str:
        """Its picture's name, which is unique across all surveys."""
        return f"{PICTURES}/{self.id}.jpg"


@dataclass(slots=True, eq=False)
class StreetPicture:
    """`cracked_picture` tints the cracked area when it is laid over the picture. It is empty if there is none."""

    picture: str
    cracked_picture: str
    source: str
    recording: int
    video_time: float | None
    time: float | None
    camera: tuple[float, float] | None
    route: int | None
    metres: float
    cracked_percent: float | None
    visibility: Visibility


@dataclass(eq=False)
class FilmedRoute:
    """A filmed part of a track. `positions` are evenly spaced, and the detector looked at the `seen` spans of metres.

    `legs` are its match to the survey's roads, or None before matching. Each is (road key, direction, metres of the
    route, shares of the road). `readings` has a row for each picture, in order: its metres, the cracked percentage of
    the road ahead, and the index of its visibility. An imported route has none.
    """

    positions: np.ndarray
    length: float
    seen: list[Span]
    legs: list[tuple[str, bool, list[float], list[float]]] | None = None
    readings: Readings | None = None

    def route(self) -> Route:
        metres = np.linspace(0, self.length, len(self.positions))
        return Route(metres, to_points(self.positions[:, 1], self.positions[:, 0]), metres)


@dataclass(eq=False)
class SurveyRun:
    """What one command found in its new footage. `models` maps each model's fingerprint to its name.

    `search` holds the scan's settings, and `scan` its packed journal, from which the run can be placed again. `command`
    is the fingerprint of all footage that the command named. `placed_at` is when it was last placed, and
    `placed_by_options` is true if the user's options said how. A `surface_only` run adds readings to footage that an
    earlier release scanned for defects.
    """

    key: str
    classes: list[str]
    models: dict[str, str]
    routes: list[FilmedRoute]
    observations: list[Observation]
    weak_observations: list[Observation] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    samples: int = 0
    problems: list[str] = field(default_factory=list)
    recordings: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    spacing: float = SurveySettings.spacing
    search: dict[str, Any] = field(default_factory=dict)
    scan: bytes = b""
    command: str = ""
    placed_at: float = 0
    placed_by_options: bool = True
    camera_height: float | None = None
    street_pictures: list[StreetPicture] = field(default_factory=list)
    has_readings: bool = False
    surface_only: bool = False

    @property
    def shared_pictures(self) -> set[str]:
        """Frames and street pictures, whose names are the same in every survey."""
        streets = (name for each in self.street_pictures for name in (each.picture, each.cracked_picture))
        return {*streets, *(each.frame for each in self.observations)} - {""}

    @property
    def starts(self) -> list[float]:
        """When its recordings began, as far as that is known."""
        starts = [datetime.fromisoformat(each["start"]).timestamp() for each in self.recordings if each["start"]]
        return starts or [each.time for each in self.observations[:1] if each.time]


class Correction(NamedTuple):
    """One person's change of one field, for one of the observations that the person saw.

    Corrections compare by time, so that the later wins. Those of one `event` were one decision. The `target` of a
    rating is the line of the stretch, as WKT.
    """

    time: float
    value: str
    event: str
    field: Field
    target: str


@dataclass(eq=False)
class Edition:
    """What the defects' numbers meant at one time. Files of corrections name it in their `survey` column.

    `defects` has the observations of each number that is new or has changed since the `parent`. A number always stays
    with the first of its observations.
    """

    id: str
    parent: str | None
    defects: dict[int, list[str]]


@dataclass(frozen=True)
class RoadFile:
    """`path` is relative to the survey's folder. `stamp` changes when the file does."""

    path: str
    name_column: str | None
    id_column: str | None
    stamp: str


@dataclass(eq=False)
class Survey:
    """`editions` holds its own, and those of every survey merged into it. `edition` is the current one."""

    runs: list[SurveyRun] = field(default_factory=list)
    corrections: list[Correction] = field(default_factory=list)
    editions: dict[str, Edition] = field(default_factory=dict)
    edition: str | None = None
    stretch_length: float = STRETCH_LENGTH
    roads: list[Road] | None = None
    road_file: RoadFile | None = None
    earlier: "Survey | None" = None

    @property
    def runs_by_time(self) -> list[SurveyRun]:
        """The runs by their start time, whatever the order in which they were added."""
        return sorted(self.runs, key=lambda run: (min(run.starts, default=inf), run.key))

    @property
    def routes(self) -> list[FilmedRoute]:
        return [route for run in self.runs_by_time for route in run.routes]

    @property
    def all_runs(self) -> list[SurveyRun]:
        """Its runs, and those of the earlier survey that it is compared with."""
        return self.runs_by_time + (self.earlier.runs_by_time if self.earlier else [])

    @property
    def models(self) -> dict[str, str]:
        searched = (run for run in self.runs_by_time if not run.surface_only)
        return {version: name for run in searched for version, name in run.models.items()}

    def lineage(self) -> list[Edition]:
        """Its own editions, from the first to the present one."""
        parents = {key: edition.parent for key, edition in self.editions.items()}
        return [self.editions[key] for key in ancestry(self.edition, parents)][::-1]

    def numbered(self) -> dict[int, list[str]]:
        return {number: ids for edition in self.lineage() for number, ids in edition.defects.items()}


def place_of(seen: Observation | StreetPicture) -> dict[str, Any]:
    """The fields that say when and where a picture was taken, which both kinds have."""
    names = ("source", "recording", "video_time", "time", "camera", "route", "metres")
    return {name: getattr(seen, name) for name in names}


def ancestry(edition: str | None, parents: dict[str, str | None]) -> Iterator[str]:
    """An edition and those before it, the latest first."""
    for _ in parents:
        if edition is None:
            return
        yield edition
        edition = parents[edition]


def fingerprint(facts: object) -> str:
    return digest(json.dumps(facts).encode())


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def join_spans(spans: Iterable[Span], gap: float) -> list[Span]:
    joined: list[Span] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1] + gap:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined
