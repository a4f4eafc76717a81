"""Cuts the lanes into stretches, and scores those that were seen."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from rdd.survey.roads.findings import Span
from rdd.survey.roads.lanes import Lane

# Each condition, with the score up to which it holds.
CONDITIONS = (("clean", 0), ("light", 10), ("moderate", 30), ("heavy", None))
NOT_SEEN = "not seen"


@dataclass(eq=False, slots=True)
class Stretch:
    """From `start` to `end` metres along a lane. `scored_length` is None where the road was not seen."""

    id: int | str
    route_number: int | None
    lane: Lane
    start: float
    end: float
    scored_length: float | None
    weight: float = 0
    counts: Counter[str] = field(default_factory=Counter)
    earlier_length: float | None = None
    earlier_weight: float = 0

    @property
    def score(self) -> float | None:
        return score(self.weight, self.scored_length)

    @property
    def earlier_score(self) -> float | None:
        return score(self.earlier_weight, self.earlier_length)

    @property
    def condition(self) -> str:
        score = self.score
        return NOT_SEEN if score is None else next(name for name, top in CONDITIONS if top is None or score <= top)

    def seen_of(self, spans: Sequence[Span]) -> float:
        return sum(max(0, min(end, self.end) - max(start, self.start)) for start, end in spans)


def score(weight: float, length: float | None) -> float | None:
    """Points per 100 m, to one decimal. Halves go up, as they do in the report."""
    return int(1000 * weight / length + 0.5) / 10 if length else None


def ranks(scores: Sequence[float | None]) -> list[int | None]:
    """1 is the worst. Equal scores share a rank."""
    worst_first = sorted(-each for each in scores if each is not None)
    return [None if each is None else 1 + bisect_left(worst_first, -each) for each in scores]


class Stretches:
    """`seen` has the spans of each lane that the detector looked at. `named` makes every id text."""

    def __init__(self, seen: dict[Lane, list[Span]], length: float, named: bool = False) -> None:
        self._length, self._seen = length, seen
        self._on: dict[Lane, list[Stretch]] = {}
        self._off_network: list[Stretch] = []
        for route_number, lane in enumerate((lane for lane in seen if not lane.road and lane.length >= 1), 1):
            for start, end, was_seen in _parts(seen[lane], lane.length):
                for low, high in _cuts(start, end, length):
                    number, scored = len(self._off_network) + 1, self._scored(high - low) if was_seen else None
                    stretch = Stretch(str(number) if named else number, route_number, lane, low, high, scored)
                    self._off_network.append(stretch)
                    if was_seen:
                        self._on.setdefault(lane, []).append(stretch)
        for lane in (lane for lane in seen if lane.road):
            self._on[lane] = sorted(self._along_road(lane), key=lambda stretch: stretch.start)

    @property
    def all(self) -> list[Stretch]:
        """Of the network, only those that were driven."""
        on_roads = (stretch for lane, stretches in self._on.items() if lane.road for stretch in stretches)
        driven = [each for each in on_roads if each.scored_length or each.seen_of(self._seen[each.lane])]
        return driven + self._off_network

    def add(self, lane: Lane, along: float, name: str | None, weight: float) -> Stretch | None:
        """Counts a defect, unless it has no `name`. Where there is one, the road was seen."""
        if stretch := self._at(lane, along):
            stretch.scored_length = stretch.scored_length or self._scored(stretch.seen_of(self._seen[lane]))
            if name:
                stretch.counts[name] += 1
                stretch.weight += weight
        return stretch

    def add_earlier(self, seen: dict[Lane, list[Span]], defects: Sequence[tuple[Lane, float, float]]) -> None:
        """Scores an earlier survey on the same stretches. A defect is its lane, its place on that, and its weight."""
        for lane, stretches in self._on.items():
            for stretch in stretches:
                then, now = self._scored_if_seen(stretch, seen.get(lane, ())), stretch.scored_length
                # A few metres more or less would make the same defects look like a change.
                stretch.earlier_length = now if then and now and abs(then - now) < now / 4 else then
        for lane, along, weight in defects:
            if (found := self._at(lane, along)) and found.start - 1 <= along <= found.end + 1:
                found.earlier_weight += weight

    def _at(self, lane: Lane, along: float) -> Stretch | None:
        found = self._on.get(lane)
        return found[max(0, bisect_right(found, along, key=lambda stretch: stretch.start) - 1)] if found else None

    def _along_road(self, lane: Lane) -> Iterator[Stretch]:
        """The cuts and the ids depend on the road alone, so they are the same in every survey."""
        assert lane.road
        for number, cut in enumerate(_cuts(0, lane.length, self._length), 1):
            start, end = sorted(map(lane.chainage, cut))
            stretch = Stretch(f"{lane.road.key}/{number}{'F' if lane.forward else 'B'}", None, lane, start, end, None)
            stretch.scored_length = self._scored_if_seen(stretch, self._seen[lane])
            yield stretch

    def _scored_if_seen(self, stretch: Stretch, spans: Sequence[Span]) -> float | None:
        seen = stretch.seen_of(spans)
        return self._scored(seen) if seen and seen >= (stretch.end - stretch.start) / 2 else None

    def _scored(self, seen: float) -> float:
        """One crack in a few metres would top the list."""
        return round(max(seen, self._length / 2), 1)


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
