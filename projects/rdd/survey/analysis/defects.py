"""A defect, from its observations and the corrections of each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from rdd.classes import class_key
from rdd.survey.analysis.layout import DirectedRoad, Layout
from rdd.survey.analysis.pairing import REACH_METRES, LocatedObservation, extent_from, locate_all
from rdd.survey.analysis.points import Measure
from rdd.survey.network.matching import nearest_roads
from rdd.survey.network.road import Road
from rdd.survey.records import Correction, Field, Side, Span, Status, Survey

LONE_PHOTO_METRES = 20
DEFECT_FIELDS = (Field.STATUS, Field.CLASS)
Latest = dict[tuple[str, Field], Correction]


class Change(StrEnum):
    NEW = "new"
    STILL = "still"
    GONE = "gone"
    NOT_SEEN = "not seen"


@dataclass(slots=True, eq=False)
class Defect:
    """One damage on the road, with all its observations in order of time.

    Its class, place and picture come from the `accepted` observations: those that are not rejected, or all if every one
    is. `place` is its directed road and the metres along it. `corrected` has the latest correction of each field.
    `share` is the part of the passes over its place that found it.
    """

    number: int
    observations: list[LocatedObservation]
    status: Status = Status.OPEN
    corrected_class: str | None = None
    corrected: dict[Field, Correction] = field(default_factory=dict)
    accepted: list[LocatedObservation] = field(init=False)
    best: LocatedObservation = field(init=False)
    position: list[float] | None = None
    place: tuple[DirectedRoad, float] | None = None
    road: Road | None = None
    chainage: float | None = None
    change: Change | None = None
    earlier: "Defect | None" = None
    share: float = 1

    @property
    def name(self) -> str:
        return self.corrected_class or self.best.observation.name

    @property
    def measure(self) -> Measure:
        return Measure.of(self.name, self.best.observation.extent)

    @property
    def side(self) -> Side | None:
        return self.best.observation.side

    @property
    def chainages(self) -> Span | None:
        """Where it begins and ends along its street or route, in metres, the lower first. The longest pass counts."""
        if not self.place:
            return None
        way, along = self.place
        spans = [extent_from(s.along, s.observation) for s in self.accepted if s.observation.span and s.way is way]
        ends = max(spans, key=lambda span: span[1] - span[0], default=(along, along))
        first, second = sorted(max(0.0, way.chainage(min(max(end, 0), way.length))) for end in ends)
        return first, second

    @property
    def is_open(self) -> bool:
        return self.status not in (Status.REJECTED, Status.REPAIRED)

    @property
    def passes(self) -> list[LocatedObservation]:
        """One observation for each pass. Those from a second scan of the same footage are left out."""
        if len(self.accepted) == 1:
            return self.accepted
        first_runs = {spot.source_id: spot.run for spot in reversed(self.accepted)}
        return [spot for spot in self.accepted if not spot.source_id or first_runs[spot.source_id] is spot.run]


def latest_corrections(corrections: Iterable[Correction]) -> Latest:
    return {(each.target, each.field): each for each in sorted(corrections)}


def find_defects(survey: Survey, layout: Layout, roads: Sequence[Road] | None) -> list[Defect]:
    """The survey's defects, in the order of their numbers."""
    numbers = {each: number for number, ids in survey.numbered().items() for each in ids}
    groups: dict[int, list[LocatedObservation]] = {}
    for spot in locate_all(survey.runs_by_time, layout):
        groups.setdefault(numbers[spot.observation.id], []).append(spot)
    defects = [Defect(n, sorted(groups[n], key=lambda spot: spot.observation.time or 0)) for n in sorted(groups)]
    latest = latest_corrections(survey.corrections)
    for defect in defects:
        settle(defect, latest)
    lone = [defect for defect in defects if roads and defect.position and not defect.place]
    nearest = nearest_roads(roads or [], np.array([each.position for each in lone]), LONE_PHOTO_METRES) if lone else []
    for defect, found in zip(lone, nearest, strict=True):
        if found:
            defect.road, defect.chainage = found[0], found[0].chainage(found[1] * found[0].length)
    return defects


def settle(defect: Defect, latest: Latest) -> None:
    """Recomputes a defect's status, class and place."""
    defect.status, defect.corrected_class = Status.OPEN, None
    _correct(defect, latest)
    _place(defect)


def _correct(defect: Defect, latest: Latest) -> None:
    """Applies the corrections. A repair holds until the defect is seen again, and a confirmation until a repair."""

    def correction(spot: LocatedObservation, name: Field) -> Correction | None:
        """The latest correction of this observation, or of the same one from another scan of its source."""
        same = [each for each in defect.observations if each is spot or _is_same_sighting(spot, each)]
        return max(filter(None, (latest.get((each.observation.id, name)) for each in same)), default=None)

    defect.accepted = defect.observations
    if made := [
        each for s in defect.observations for name in DEFECT_FIELDS if (each := latest.get((s.observation.id, name)))
    ]:
        defect.corrected = {each.field: each for each in sorted(made)}
        statuses = {spot: correction(spot, Field.STATUS) for spot in defect.observations}
        kept = [spot for spot, status in statuses.items() if not status or status.value != Status.REJECTED]
        defect.accepted = kept or defect.observations
        for status in map(statuses.get, defect.accepted):
            if status or defect.status is Status.REPAIRED:
                defect.status = Status(status.value) if status else Status.OPEN
        named = max(filter(None, (correction(spot, Field.CLASS) for spot in defect.accepted)), default=None)
        defect.corrected_class = named and named.value
    defect.best = max(defect.accepted, key=lambda spot: (bool(spot.observation.extent), spot.observation.score))
    if not defect.corrected_class or class_key(defect.corrected_class) == class_key(defect.best.kind):
        defect.corrected_class = None


def _is_same_sighting(spot: LocatedObservation, other: LocatedObservation) -> bool:
    return bool(spot.source_id) and spot.source_id == other.source_id and spot.run is not other.run


def _place(defect: Defect) -> None:
    """Places a defect on the road that most passes put it on, at their mean position, which reduces GPS error."""
    seen = [spot.observation for spot in defect.accepted]
    positions = [each.position for each in seen if each.position] or [each.camera for each in seen if each.camera]
    # do not average across the antimeridian
    near = [position for position in positions if abs(position[0] - positions[0][0]) < 180]
    defect.position = [round(sum(axis) / len(near), 7) for axis in zip(*near, strict=True)] or None
    if ways := Counter(spot.way for spot in defect.accepted if spot.way):
        way = max(ways, key=ways.__getitem__)
        alongs = [spot.along for spot in defect.accepted if spot.way is way]
        # nor across the point where a ring road closes
        alongs = [along for along in alongs if abs(along - alongs[0]) < 2 * REACH_METRES]
        defect.place = way, sum(alongs) / len(alongs)
        defect.road, defect.chainage = way.road, way.chainage(defect.place[1]) if way.road else None
