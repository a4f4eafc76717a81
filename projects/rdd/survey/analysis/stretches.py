"""Cuts the directed roads into stretches, and scores those that were seen."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise

import numpy as np

from rdd.survey.analysis.defects import Defect
from rdd.survey.analysis.layout import DirectedRoad
from rdd.survey.gps.fixes import to_degrees
from rdd.survey.records import Span


class Condition(StrEnum):
    CLEAN = "clean"
    LIGHT = "light"
    MODERATE = "moderate"
    HEAVY = "heavy"
    NOT_SEEN = "not seen"


# Each condition, with the score up to which it holds.
BANDS = ((Condition.CLEAN, 0), (Condition.LIGHT, 10), (Condition.MODERATE, 30), (Condition.HEAVY, None))


@dataclass(eq=False, slots=True)
class Stretch:
    """From `start` to `end` metres along a directed road, of which the `seen` spans were.

    `scored_length` is None where it has no score. `defects` includes those that are rejected or repaired.
    `earlier_weight` is None unless an earlier survey saw half of it.
    """

    id: int | str
    route_number: int | None
    way: DirectedRoad
    start: float
    end: float
    seen: list[Span]
    scored_length: float | None = None
    defects: list[Defect] = field(default_factory=list)
    earlier_weight: float | None = None

    @property
    def chainages(self) -> tuple[float, float]:
        """Where it lies along its street, the lower first."""
        first, second = self.way.chainage(self.start), self.way.chainage(self.end)
        return max(0.0, min(first, second)), max(first, second)

    @property
    def line(self) -> np.ndarray:
        """Longitudes and latitudes, in the direction of travel."""
        return to_degrees(self.way.line.part(self.start, self.end).points)

    @property
    def seen_m(self) -> float:
        return length_of(self.seen)

    @property
    def open_defects(self) -> list[Defect]:
        return [defect for defect in self.defects if defect.is_open]

    @property
    def weight(self) -> float:
        return sum(defect.measure.weight for defect in self.open_defects)

    @property
    def score(self) -> float | None:
        return score(self.weight, self.scored_length)

    @property
    def earlier_score(self) -> float | None:
        return None if self.earlier_weight is None else score(self.earlier_weight, self.scored_length)

    @property
    def condition(self) -> Condition:
        if (score := self.score) is None:
            return Condition.NOT_SEEN
        return next(condition for condition, top in BANDS if top is None or score <= top)


def score(weight: float, length: float | None) -> float | None:
    """Points per 100 m, to one decimal. Halves go up, as they do in the report."""
    return int(1000 * weight / length + 0.5) / 10 if length else None


def ranks(scores: Sequence[float | None]) -> list[int | None]:
    """1 is the worst. Equal scores share a rank."""
    worst_first = sorted(-each for each in scores if each is not None)
    return [None if each is None else 1 + bisect_left(worst_first, -each) for each in scores]


def within(spans: Iterable[Span], start: float, end: float) -> list[Span]:
    return [(max(low, start), min(high, end)) for low, high in spans if min(high, end) > max(low, start)]


def length_of(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in spans)


class Stretches:
    """`seen` has the spans of each directed road that the detector looked at. `named` makes every id text."""

    def __init__(self, seen: dict[DirectedRoad, list[Span]], length: float, named: bool = False) -> None:
        self._length = length
        self._on: dict[DirectedRoad, list[Stretch]] = {}
        self._off_network: list[Stretch] = []
        for route_number, way in enumerate((way for way in seen if not way.road and way.length >= 1), 1):
            for start, end, was_seen in _parts(seen[way], way.length):
                for cut in _cuts(start, end, length):
                    number = len(self._off_network) + 1
                    stretch = Stretch(str(number) if named else number, route_number, way, *cut, [cut] * was_seen)
                    self._off_network.append(stretch)
                    if was_seen:
                        self._on.setdefault(way, []).append(self._score(stretch))
        for way in (way for way in seen if way.road):
            self._on[way] = sorted(self._along_road(way, seen[way]), key=lambda stretch: stretch.start)

    @property
    def all(self) -> list[Stretch]:
        """Of the network, only those that were driven."""
        on_roads = (stretch for way, stretches in self._on.items() if way.road for stretch in stretches)
        return [*on_roads, *self._off_network]

    def at(self, way: DirectedRoad, along: float) -> Stretch | None:
        """The nearest of those that were seen at all."""
        found = self._on.get(way, [])
        after = bisect_right(found, along, key=lambda stretch: stretch.start)
        near = found[max(0, after - 1) : after + 1][::-1]
        return min(near, key=lambda stretch: max(stretch.start - along, along - stretch.end, 0), default=None)

    def add(self, defect: Defect) -> None:
        """Where there is a defect, the road was seen."""
        if defect.place and (stretch := self.at(*defect.place)):
            self._score(stretch).defects.append(defect)

    def add_earlier(self, seen: dict[DirectedRoad, list[Span]], defects: Iterable[tuple[Defect, Defect]]) -> None:
        """Scores an earlier survey on the same stretches."""
        for way, stretches in self._on.items():
            for stretch in (stretch for stretch in stretches if stretch.scored_length):
                common = sum(length_of(within(seen.get(way, ()), *span)) for span in stretch.seen)
                stretch.earlier_weight = 0 if common >= stretch.seen_m / 2 else None
        for placed, counted in defects:
            if placed.place and (found := self.at(*placed.place)) and found.earlier_weight is not None:
                found.earlier_weight += counted.measure.weight

    def _along_road(self, way: DirectedRoad, seen: Sequence[Span]) -> Iterator[Stretch]:
        """The cuts and the ids depend on the road alone. Each stretch is then trimmed to what was driven of it."""
        assert way.road
        for number, cut in enumerate(_cuts(0, way.length, self._length), 1):
            start, end = sorted(map(way.as_drawn, cut))
            if length_of(spans := within(seen, start, end)) >= 0.1:
                name = f"{way.road.key}/{number}{'F' if way.forward else 'B'}"
                stretch = Stretch(name, None, way, spans[0][0], spans[-1][1], spans)
                yield self._score(stretch) if stretch.seen_m >= (end - start) / 2 else stretch

    def _score(self, stretch: Stretch) -> Stretch:
        """One crack in a few metres would top the list."""
        stretch.scored_length = round(max(stretch.seen_m, self._length / 2), 1)
        return stretch


def _cuts(start: float, end: float, length: float) -> Iterator[Span]:
    """A short remainder joins the stretch before it."""
    count = max(1, int((end - start) / length + 0.5))
    return pairwise([*(start + length * index for index in range(count)), end])


def _parts(seen: Sequence[Span], length: float) -> Iterator[tuple[float, float, bool]]:
    reached = 0.0
    for start, end in seen:
        if start > reached + 0.01:
            yield reached, start, False
        yield start, end, True
        reached = end
    if reached < length - 0.01:
        yield reached, length, False
