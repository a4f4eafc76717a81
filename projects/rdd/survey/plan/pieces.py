"""Pairs the stretches of both directions, since a contractor treats the whole carriageway."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rdd.survey.analysis.layout import DirectedRoad
from rdd.survey.analysis.points import is_pothole
from rdd.survey.analysis.rating import POTHOLE_POINTS, TYPICAL_SCORES, Basis
from rdd.survey.analysis.stretches import Stretch
from rdd.survey.plan.rules import NO_STREET, Rules

# GPS errors leave gaps of up to this at junctions, in road that was driven.
CLOSED_GAP_METRES = 5
# A pothole is cut out to sound pavement, so even a small one takes this much.
PATCH_SQUARE_METRES = 1.0


class Line(NamedTuple):
    """What metres are counted along: a branch of a street, or a route off the network. Routes sort last."""

    route: int
    street: str
    street_id: str
    branch: int


@dataclass(eq=False, slots=True)
class Piece:
    """The road between two distances along a line, with its stretch in each direction. The figures are their means."""

    line: Line
    start: float
    end: float
    stretches: list[Stretch]
    score: float = 0
    cracked_percent: float = 0
    potholes_per_100m: float = 0
    potholes: int = 0
    patches_m2: float = 0
    width_m: float = 0
    weight: float = 0

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def area(self) -> float:
        return self.length * self.width_m

    @property
    def way(self) -> DirectedRoad:
        return self.stretches[0].way

    def point_at(self, metres: float) -> np.ndarray:
        """The earth-centred point at these metres of its line."""
        return self.way.line.at(np.array([self._along(metres)]))

    def points_to(self, metres: float) -> np.ndarray:
        """The points from its start to `metres`, along the same road."""
        first, last = self._along(self.start), self._along(metres)
        return self.way.line.part(*sorted((first, last))).points[:: 1 if first <= last else -1]

    def _along(self, metres: float) -> float:
        zero, end = self.way.chainage(0), self.way.chainage(self.way.length)
        return min(max(metres - zero if end >= zero else zero - metres, 0), self.way.length)


def lay_out(stretches: Iterable[Stretch], rules: Rules) -> tuple[list[list[Piece]], list[list[Piece]]]:
    """The unbroken runs of road that has a score, and of road that was not seen in either direction."""
    lines: dict[Line, list[Piece]] = defaultdict(list)
    for stretch in stretches:
        road, (start, end) = stretch.way.road, stretch.chainages
        route = stretch.route_number or 0
        line = Line(0, road.street, road.street_id, road.branch) if road else Line(route, f"Route {route}", "", 0)
        lines[line].append(Piece(line, round(start, 1), round(end, 1), [stretch]))
    seen_runs: list[list[Piece]] = []
    unseen_runs: list[list[Piece]] = []
    for line in sorted(lines):
        pieces = sorted(lines[line], key=lambda piece: (piece.start, piece.end, str(piece.stretches[0].id)))
        seen = _overlaid(piece for piece in pieces if piece.stretches[0].score is not None)
        unseen = list(_without(_overlaid(piece for piece in pieces if piece.stretches[0].score is None), seen))
        runs: list[list[Piece]] = []
        for piece in sorted(seen + unseen, key=lambda piece: piece.start):
            is_seen, last = piece.stretches[0].score is not None, runs[-1][-1] if runs else None
            if (
                last
                and (last.stretches[0].score is not None) == is_seen
                and piece.start - last.end <= CLOSED_GAP_METRES
            ):
                last.end = piece.start
                runs[-1].append(piece)
            else:
                runs.append([piece])
                (seen_runs if is_seen else unseen_runs).append(runs[-1])
        for piece in seen:
            _measure(piece, rules)
    return seen_runs, unseen_runs


def _overlaid(pieces: Iterable[Piece]) -> list[Piece]:
    """Merges overlapping pieces. They are the two directions, since both are cut at the same places."""
    found: list[Piece] = []
    for piece in pieces:
        if found and piece.start < found[-1].end - 0.15:
            found[-1].end = max(found[-1].end, piece.end)
            found[-1].stretches += piece.stretches
        elif piece.end > piece.start:
            found.append(piece)
    return found


def _without(unseen: Iterable[Piece], seen: Sequence[Piece]) -> Iterator[Piece]:
    for piece in unseen:
        start = piece.start
        for index in range(bisect_right(seen, start, key=lambda other: other.end), len(seen)):
            if seen[index].start >= piece.end:
                break
            if seen[index].start > start:
                yield Piece(piece.line, start, seen[index].start, piece.stretches)
            start = seen[index].end
        if piece.end > start:
            yield Piece(piece.line, start, piece.end, piece.stretches)


def _measure(piece: Piece, rules: Rules) -> None:
    road, seen_m = piece.way.road, sum(stretch.scored_length or 0 for stretch in piece.stretches)
    for stretch in piece.stretches:
        share, (cracked, potholes) = (stretch.scored_length or 0) / seen_m, _damage(stretch)
        piece.score += share * (stretch.score or 0)
        piece.cracked_percent += share * cracked
        piece.potholes_per_100m += share * potholes
        holes = [each for each in stretch.open_defects if potholes and is_pothole(each.name)]
        piece.potholes += len(holes)
        piece.patches_m2 += sum(max(each.measure.area_m2 or 0, PATCH_SQUARE_METRES) for each in holes)
    usual = rules.road_class(road.road_class if road else NO_STREET)
    piece.width_m, piece.weight = (road and road.width_m) or usual.width_m, usual.weight


def _damage(stretch: Stretch) -> tuple[float, float]:
    """The cracked percentage, and the potholes per 100 m. A rating by hand into another band replaces the readings."""
    potholes, score = 100 * (stretch.potholes or 0) / (stretch.scored_length or 1), stretch.score or 0
    if stretch.basis is Basis.BY_HAND and score == TYPICAL_SCORES[stretch.condition]:
        return score, min(potholes, score / POTHOLE_POINTS)
    return stretch.cracked_percent or 0, potholes
