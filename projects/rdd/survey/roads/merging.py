"""Counts a defect once, however many passes and cameras saw it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import dist

import numpy as np
import scipy  # which loads each part, slowly, at its first use

from rdd.classes import canonical_name
from rdd.survey.gps.fixes import to_points
from rdd.survey.roads.findings import REJECTED, REPAIRED, Correction, Drive, Find, Findings
from rdd.survey.roads.grid import Grid
from rdd.survey.roads.lanes import LAP_METRES, Lane, Lanes
from rdd.survey.roads.points import Measure

# Two GPS errors, and the distance from which each camera saw the defect.
REACH_METRES = 25
# Between two lanes that meet, as at a junction, and for a lone photo, which has no direction.
ACROSS_METRES = 10
SAME_DIRECTION = 0.3
# GPS errors change slowly, so defects this close together are shifted alike.
DRIFT_METRES = 100
# A metre across the lane, as the camera measures it, says as much as this many along it by GPS.
ACROSS_WEIGHT = 5
LAP_SECONDS = 30


@dataclass(slots=True, eq=False)
class Spot:
    """A find on its lane. `point` is earth-centred, and `heading` a unit vector; either may be unknown."""

    number: int
    drive: Drive
    find: Find
    kind: str
    point: Sequence[float] = ()
    heading: Sequence[float] = ()
    lane: Lane | None = None
    along: float = 0


@dataclass(eq=False)
class Damage:
    """One defect on the road, with a spot for each time that it was passed. The first gives it its number."""

    spots: list[Spot]
    status: str | None = None
    corrected_class: str | None = None
    change: str | None = None
    best: Spot = field(init=False)

    def settle(self, corrections: dict[str, Correction]) -> None:
        """A repair holds until a later pass finds the defect again."""
        self.spots.sort(key=lambda spot: spot.number)
        self.best = max(self.spots, key=lambda spot: (bool(spot.find.extent), spot.find.score))
        for spot in sorted(self.spots, key=lambda spot: spot.find.time or 0):
            status, name = corrections.get(spot.drive.name_of(spot.find), ("", ""))
            self.status = status or (None if self.status == REPAIRED else self.status)
            self.corrected_class = name or self.corrected_class

    @property
    def number(self) -> int:
        return self.spots[0].number

    @property
    def name(self) -> str:
        return self.corrected_class or self.best.find.name

    @property
    def measure(self) -> Measure:
        return Measure.of(self.name, self.best.find.extent)

    @property
    def counts(self) -> bool:
        return self.status not in (REJECTED, REPAIRED)

    def place(self) -> tuple[Lane, float] | None:
        """The lane that most passes put it on, and their mean distance along that."""
        lanes = [spot.lane for spot in self.spots if spot.lane]
        if not lanes:
            return None
        lane = max(lanes, key=lanes.count)
        alongs = [spot.along for spot in self.spots if spot.lane is lane]
        alongs = [along for along in alongs if abs(along - alongs[0]) < 2 * REACH_METRES]  # a ring has a seam
        return lane, sum(alongs) / len(alongs)


def find_damage(findings: Findings, lanes: Lanes) -> list[Damage]:
    """In the order of their numbers."""
    spots = place_finds(list(findings.numbered()), lanes)
    damages = {spot: Damage([spot]) for spot in spots}
    known: Grid[Spot] = Grid(REACH_METRES)
    for lap in () if findings.keep_repeats else _laps([spot for spot in spots if spot.point]):
        partners = pair(lap, known)
        for spot in lap:
            if partner := partners.get(spot):
                damages[partner].spots += damages.pop(spot).spots
            else:
                known.add(spot.point, spot)
    corrections = findings.corrections
    for damage in damages.values():
        damage.settle(corrections)
    return sorted(damages.values(), key=lambda damage: damage.number)


def place_finds(finds: Sequence[tuple[int, Drive, Find]], lanes: Lanes) -> list[Spot]:
    kinds = {name: canonical_name(name) for name in {find.name for _, _, find in finds}}
    spots = [Spot(number, drive, find, kinds[find.name]) for number, drive, find in finds]
    on_route: dict[object, list[Spot]] = {}
    on_lane: dict[Lane, list[Spot]] = {}
    for spot in spots:
        if spot.find.route is not None:
            route = spot.drive.routes[spot.find.route]
            spot.lane, spot.along = lanes.locate(route, spot.find.metres)
            on_route.setdefault(route, []).append(spot)
            on_lane.setdefault(spot.lane, []).append(spot)
        elif camera := spot.find.camera:
            (spot.point,) = to_points(np.array([camera[1]]), np.array([camera[0]])).tolist()
    for route, line in lanes.lines.items():
        if each := on_route.get(route):
            for spot, heading in zip(each, line.heading(np.array([s.find.metres for s in each])).tolist(), strict=True):
                spot.heading = heading
    for lane, each in on_lane.items():
        for spot, point in zip(each, lane.line.at(np.array([spot.along for spot in each])).tolist(), strict=True):
            spot.point = point
    return spots


def pair(spots: Sequence[Spot], known: Grid[Spot]) -> dict[Spot, Spot]:
    """Gives spots their partners among the known ones, one to one, so that neighbours stay apart."""
    others: dict[Spot, int] = {}
    options = [
        (row, others.setdefault(other, len(others)), *gap)
        for row, spot in enumerate(spots)
        for other in known.near(spot.point)
        if (gap := _gap(spot, other)) and _another_pass(spot, other)
    ]
    if not options:
        return {}
    (rows, columns), (ahead, aside) = np.array(options).T[:2].astype(int), np.array(options).T[2:]

    def choose(shifts: np.ndarray) -> np.ndarray:
        """Each spot also has a column of its own, which stands for no partner."""
        alone = np.arange(len(spots))
        costs = 1 + np.r_[(ahead - shifts[rows]) ** 2 + aside**2, np.full(len(spots), REACH_METRES**2)]
        graph = scipy.sparse.csr_array((costs, (np.r_[rows, alone], np.r_[columns, len(others) + alone])))
        return scipy.sparse.csgraph.min_weight_full_bipartite_matching(graph)[1][rows] == columns

    chosen = choose(np.zeros(len(spots)))
    chosen = choose(_shifts(spots, rows[chosen], ahead[chosen]))
    partners = list(others)
    return {spots[row]: partners[column] for row, column in zip(rows[chosen], columns[chosen], strict=True)}


def _shifts(spots: Sequence[Spot], paired: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """How far each spot's neighbours in the same direction lie ahead of their partners."""
    if not len(paired):
        return np.zeros(len(spots))
    points = np.array([spot.point for spot in spots])
    headings = np.array([spot.heading or (0, 0, 0) for spot in spots])
    distances, nearest = scipy.spatial.KDTree(points[paired]).query(points, list(range(1, min(len(paired), 8) + 1)))
    same_way = (headings[:, None] * headings[paired[nearest]]).sum(axis=2) > SAME_DIRECTION
    weights = np.exp(-distances / DRIFT_METRES) * same_way * (paired[nearest] != np.arange(len(spots))[:, None])
    return (weights * ahead[nearest]).sum(axis=1) / (weights.sum(axis=1) + 0.3)


def _gap(spot: Spot, other: Spot) -> tuple[float, float] | None:
    """How far one lies ahead of and beside the other, if they could be one defect."""
    if spot.kind != other.kind or (distance := dist(spot.point, other.point)) > REACH_METRES:
        return None
    mine, theirs = spot.find.right, other.find.right
    aside = 0 if mine is None or theirs is None else ACROSS_WEIGHT * min(abs(mine - theirs), 3)
    if not (spot.heading and other.heading):
        return (0, distance) if distance <= ACROSS_METRES else None
    if spot.lane is other.lane and abs(spot.along - other.along) <= REACH_METRES:
        return spot.along - other.along, aside
    if spot.lane and other.lane and spot.lane.road is other.lane.road and spot.lane.forward != other.lane.forward:
        return None
    ahead = float(np.subtract(spot.point, other.point) @ spot.heading)
    if np.dot(spot.heading, other.heading) < SAME_DIRECTION or distance**2 - ahead**2 > ACROSS_METRES**2:
        return None
    return ahead, aside + ACROSS_METRES


def _another_pass(spot: Spot, other: Spot) -> bool:
    """Within one pass, the tracker has told defects apart by their pictures."""
    mine, theirs = spot.find, other.find
    if spot.drive is not other.drive or mine.recording != theirs.recording:
        return True
    if mine.route is not None and mine.route == theirs.route:
        return abs(mine.metres - theirs.metres) > LAP_METRES
    both_driven = mine.route is not None and theirs.route is not None
    return bool(both_driven and mine.time and theirs.time and abs(mine.time - theirs.time) > LAP_SECONDS)


def _laps(spots: Sequence[Spot]) -> Iterator[list[Spot]]:
    """The spots of each recording, cut wherever it comes back to a defect."""
    drives = {drive: index for index, drive in enumerate(dict.fromkeys(spot.drive for spot in spots))}

    def recording(spot: Spot) -> tuple[int, int]:
        return drives[spot.drive], spot.find.recording

    for _, each in groupby(sorted(spots, key=lambda spot: (recording(spot), spot.find.time or 0)), recording):
        lap: list[Spot] = []
        passed: Grid[Spot] = Grid(REACH_METRES)
        for spot in each:
            if any(_another_pass(spot, other) and _gap(spot, other) for other in passed.near(spot.point)):
                yield lap
                lap, passed = [], Grid(REACH_METRES)
            lap.append(spot)
            passed.add(spot.point, spot)
        yield lap
