"""Finds the observations that show one defect, in two passes or two surveys."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import dist, hypot, log2

import numpy as np
import scipy  # which loads each part, slowly, at its first use

from rdd.classes import canonical_name
from rdd.survey.analysis.grid import Grid
from rdd.survey.analysis.layout import LAP_METRES, DirectedRoad, Layout
from rdd.survey.gps.fixes import to_points
from rdd.survey.records import Observation, Span, SurveyRun

# The greatest distance between two sightings of a defect. It covers both GPS errors and both viewing distances.
REACH_METRES = 25
# The greatest distance on two roads that meet at a junction, or for a lone photo, which has no direction.
ACROSS_METRES = 10
SAME_DIRECTION = 0.3
# GPS errors change slowly, so defects this close together are shifted alike.
DRIFT_METRES = 100
# In matching, a metre across the road, measured by the camera, costs as much as this many along it by GPS.
ACROSS_WEIGHT = 5
# A factor of two in width costs as much as this many metres.
WIDTH_WEIGHT = 5
LAP_SECONDS = 30
# For two long cracks, being on different sides of the road, or not overlapping, each costs this many metres.
MISMATCH_METRES = 8


@dataclass(slots=True, eq=False)
class LocatedObservation:
    """An observation on its directed road. `point` is earth-centred and `heading` a unit vector; both may be unknown.

    `source_id` is that of its clip or photo.
    """

    run: SurveyRun
    observation: Observation
    kind: str
    source_id: str | None
    point: Sequence[float] = ()
    heading: Sequence[float] = ()
    way: DirectedRoad | None = None
    along: float = 0

    @property
    def is_long(self) -> bool:
        """Whether the defect is so long that one point does not describe its place."""
        return bool(self.way and (span := self.observation.span) and span[1] - span[0] > ACROSS_METRES)

    @property
    def points(self) -> Sequence[Sequence[float]]:
        """The points under which it is indexed: one, or several along a long defect."""
        if not (self.way and self.is_long):
            return [self.point]
        start, end = extent_from(self.along, self.observation)
        return self.way.line.at(np.r_[start:end:ACROSS_METRES, end]).tolist()


class Neighbours:
    """A spatial index of observations."""

    def __init__(self, spots: Iterable[LocatedObservation] = ()) -> None:
        self._grid: Grid[LocatedObservation] = Grid(REACH_METRES)
        for spot in spots:
            self.add(spot)

    def add(self, spot: LocatedObservation) -> None:
        for point in spot.points:
            self._grid.add(point, spot)

    def near(self, spot: LocatedObservation) -> Iterable[LocatedObservation]:
        return {other: None for point in spot.points for other in self._grid.near(point)}


def extent_from(metres: float, observation: Observation) -> Span:
    """An observation's start and end, given that its place is at `metres`."""
    before, after = observation.span or (0, 0)
    return metres + before, metres + after


def _apart(first: Span, second: Span) -> float:
    """The gap between two spans. It is negative if they overlap."""
    return max(first[0], second[0]) - min(first[1], second[1])


def locate_all(runs: Iterable[SurveyRun], layout: Layout, weak: bool = False) -> list[LocatedObservation]:
    located: list[LocatedObservation] = []
    on_route: dict[object, list[LocatedObservation]] = {}
    on_way: dict[DirectedRoad, list[LocatedObservation]] = {}
    for run in runs:
        observations = run.weak_observations if weak else run.observations
        kinds = {name: canonical_name(name) for name in {each.name for each in observations}}
        ids = {source.name: source.id for source in run.sources}
        for each in observations:
            located.append(spot := LocatedObservation(run, each, kinds[each.name], ids.get(each.source)))
            if each.route is not None:
                spot.way, spot.along = layout.locate(run.routes[each.route], each.metres)
                on_route.setdefault(run.routes[each.route], []).append(spot)
                on_way.setdefault(spot.way, []).append(spot)
            elif each.camera:
                (spot.point,) = to_points(np.array([each.camera[1]]), np.array([each.camera[0]])).tolist()
    for route, line in layout.lines.items():
        if spots := on_route.get(route):
            headings = line.heading(np.array([spot.observation.metres for spot in spots]))
            for spot, heading in zip(spots, headings.tolist(), strict=True):
                spot.heading = heading
    for way, spots in on_way.items():
        for spot, point in zip(spots, way.line.at(np.array([spot.along for spot in spots])).tolist(), strict=True):
            spot.point = point
    return located


def pair(
    spots: Sequence[LocatedObservation],
    known: Neighbours,
    may_join: Callable[[LocatedObservation, LocatedObservation], bool] = lambda spot, other: True,
) -> dict[LocatedObservation, LocatedObservation]:
    """Pairs observations with known ones, one to one, so that neighbouring defects stay separate."""
    others: dict[LocatedObservation, int] = {}
    options = [
        (row, others.setdefault(other, len(others)), *gap)
        for row, spot in enumerate(spots)
        for other in known.near(spot)
        if (gap := gap_between(spot, other)) and is_another_pass(spot, other) and may_join(spot, other)
    ]
    if not options:
        return {}
    (rows, columns), (ahead, aside) = np.array(options).T[:2].astype(int), np.array(options).T[2:]

    def choose(shifts: np.ndarray) -> np.ndarray:
        """The cheapest matching. Each observation also has a column of its own, which means no partner."""
        alone = np.arange(len(spots))
        costs = 1 + np.r_[(ahead - shifts[rows]) ** 2 + aside**2, np.full(len(spots), REACH_METRES**2)]
        graph = scipy.sparse.csr_array((costs, (np.r_[rows, alone], np.r_[columns, len(others) + alone])))
        return scipy.sparse.csgraph.min_weight_full_bipartite_matching(graph)[1][rows] == columns

    chosen = choose(np.zeros(len(spots)))
    chosen = choose(_shifts(spots, rows[chosen], ahead[chosen]))
    partners = list(others)
    return {spots[row]: partners[column] for row, column in zip(rows[chosen], columns[chosen], strict=True)}


def _shifts(spots: Sequence[LocatedObservation], paired: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """Estimates the GPS error at each observation: how far its neighbours lie ahead of their partners."""
    if not len(paired):
        return np.zeros(len(spots))
    points = np.array([spot.point for spot in spots])
    headings = np.array([spot.heading or (0, 0, 0) for spot in spots])
    distances, nearest = scipy.spatial.KDTree(points[paired]).query(points, list(range(1, min(len(paired), 8) + 1)))
    same_way = (headings[:, None] * headings[paired[nearest]]).sum(axis=2) > SAME_DIRECTION
    weights = np.exp(-distances / DRIFT_METRES) * same_way * (paired[nearest] != np.arange(len(spots))[:, None])
    return (weights * ahead[nearest]).sum(axis=1) / (weights.sum(axis=1) + 0.3)


def gap_between(spot: LocatedObservation, other: LocatedObservation) -> tuple[float, float] | None:
    """How far one lies ahead of and beside the other, in metres. None if they cannot be one defect."""
    if spot.kind != other.kind:
        return None
    if spot.way is other.way and (spot.is_long or other.is_long):
        first, second = extent_from(spot.along, spot.observation), extent_from(other.along, other.observation)
        apart, both = _apart(first, second), max(first[1], second[1]) - min(first[0], second[0])
        mismatch = 1 + min(apart, 0) / both + (spot.observation.side != other.observation.side)
        return (0, max(apart, 0) + MISMATCH_METRES * mismatch) if apart <= ACROSS_METRES else None
    if (distance := dist(spot.point, other.point)) > REACH_METRES:
        return None
    mine, theirs = spot.observation.right, other.observation.right
    aside = 0 if mine is None or theirs is None else ACROSS_WEIGHT * min(abs(mine - theirs), 3)
    if (extent := spot.observation.extent) and (other_extent := other.observation.extent):
        ratio = max(extent[1], 0.01) / max(other_extent[1], 0.01)
        aside = hypot(aside, WIDTH_WEIGHT * min(abs(log2(ratio)), 2))
    if not (spot.heading and other.heading):
        return (0, distance) if distance <= ACROSS_METRES else None
    if spot.way is other.way and abs(spot.along - other.along) <= REACH_METRES:
        return spot.along - other.along, aside
    if spot.way and other.way and spot.way.road is other.way.road and spot.way.forward != other.way.forward:
        return None
    ahead = float(np.subtract(spot.point, other.point) @ spot.heading)
    if np.dot(spot.heading, other.heading) < SAME_DIRECTION or distance**2 - ahead**2 > ACROSS_METRES**2:
        return None
    return ahead, aside + ACROSS_METRES


def is_another_pass(spot: LocatedObservation, other: LocatedObservation) -> bool:
    """Whether two observations come from different passes. Within one, the tracker has already told them apart."""
    mine, theirs = spot.observation, other.observation
    if spot.run is not other.run or mine.recording != theirs.recording:
        return True
    if mine.route is not None and mine.route == theirs.route:
        return _apart(extent_from(mine.metres, mine), extent_from(theirs.metres, theirs)) > LAP_METRES
    both_driven = mine.route is not None and theirs.route is not None
    return bool(both_driven and mine.time and theirs.time and abs(mine.time - theirs.time) > LAP_SECONDS)
