"""Cuts the directed roads into stretches, and rates those that were seen."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from rdd.survey.analysis.defects import Change, Defect
from rdd.survey.analysis.layout import DirectedRoad
from rdd.survey.analysis.points import cracked_area, is_pothole
from rdd.survey.analysis.profiles import Profile, metres_between
from rdd.survey.analysis.rating import TYPICAL_SCORES, Basis, Condition, Trend, condition_of, score_of, trend_of
from rdd.survey.gps.fixes import to_degrees
from rdd.survey.records import Correction, Span, Status, Visibility

# The lane width that an estimate of the cracked share assumes.
LANE_METRES = 3.5


@dataclass(frozen=True, slots=True)
class View:
    """What the pictures show of a stretch, before any defect or correction is counted.

    `cracked` is None without readings. `compared_m` is the length that an earlier survey saw too. `cracked_change` is
    the part of `cracked` that has changed on that length; it is None unless both surveys have readings. `driven_at` is
    the start time of the latest drive with a good view of half of the stretch.
    """

    fault: Visibility | None = Visibility.NO_PICTURES
    cracked: float | None = None
    driven_at: float = 0
    compared_m: float = 0
    cracked_change: float | None = None


@dataclass(eq=False, slots=True)
class Stretch:
    """A piece of a directed road from `start` to `end` metres, of which the `seen` spans were looked at.

    `is_driven` is true if they cover at least half of it. `defects` includes the rejected and repaired ones, and `gone`
    has the earlier survey's that were not found again. `rate` sets the fields from `scored_length` on, which are None
    without a score or a comparison. `potholes` is the mean over its passes.
    """

    id: int | str
    route_number: int | None
    way: DirectedRoad
    start: float
    end: float
    seen: list[Span]
    is_driven: bool
    least_length: float
    view: View = View()
    defects: list[Defect] = field(default_factory=list)
    gone: list[Defect] = field(default_factory=list)
    rating: Correction | None = None
    scored_length: float | None = None
    cracked_percent: float | None = None
    potholes: float | None = None
    score: float | None = None
    earlier_score: float | None = None
    basis: Basis | None = None
    condition: Condition = Condition.NOT_SEEN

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
        return 0 if self.view.fault else length_of(self.seen)

    @property
    def open_defects(self) -> list[Defect]:
        return [defect for defect in self.defects if defect.is_open]

    @property
    def reason(self) -> Visibility | None:
        """Why it was not seen. None if it has a score."""
        return None if self.score is not None else self.view.fault or Visibility.NO_PICTURES

    @property
    def compared_m(self) -> float:
        return 0 if self.earlier_score is None else self.view.compared_m

    @property
    def score_change(self) -> float | None:
        return None if self.score is None or self.earlier_score is None else round(self.score - self.earlier_score, 1)

    @property
    def trend(self) -> Trend | None:
        return None if self.score is None or self.earlier_score is None else trend_of(self.score, self.earlier_score)

    def rate(self) -> None:
        self.scored_length = self.cracked_percent = self.potholes = self.score = self.earlier_score = self.basis = None
        # A defect shows that the road was driven. The least length keeps one pothole on a few metres from ranking
        # first.
        if not self.view.fault and (self.is_driven or self.defects):
            self._measure(round(max(self.seen_m, self.least_length), 1))
        self.condition = condition_of(self.score, bool(self.potholes))
        if self.rating and self.rating.value and self.rating.time >= self.view.driven_at:
            if self.condition != self.rating.value:
                self.condition = Condition(self.rating.value)
                self.score, self.earlier_score = TYPICAL_SCORES[self.condition], None
            self.basis, self.scored_length = Basis.BY_HAND, self.scored_length or round(self.end - self.start, 1)

    def _measure(self, length: float) -> None:
        view, (potholes, estimate) = self.view, _tally(((each, each) for each in self.open_defects), length)
        cracked = estimate if view.cracked is None else view.cracked
        self.scored_length, self.basis = length, Basis.ESTIMATED if view.cracked is None else Basis.MEASURED
        self.cracked_percent, self.potholes = round(cracked, 1), round(potholes, 2)
        self.score = score_of(self.cracked_percent, potholes, length)
        if view.compared_m:
            earlier_potholes, earlier_estimate = _tally(self._earlier_defects(), length)
            # Compare readings only with readings, and estimates with estimates.
            change = estimate - earlier_estimate if view.cracked_change is None else view.cracked_change
            self.earlier_score = score_of(round(max(cracked - change, 0), 1), earlier_potholes, length)

    def _earlier_defects(self) -> Iterator[tuple[Defect, Defect]]:
        """The defects for the earlier score, as pairs for `_tally`.

        The two scores must differ only by real changes on road that both surveys saw. So a defect counts in its current
        stretch, even if GPS error put it in the next one before. One that was seen weakly, or cannot be compared,
        counts as it does now.
        """
        for defect in self.defects:
            if defect.change is Change.STILL and defect.status is not Status.REJECTED:
                yield defect, defect.earlier or defect
            elif defect.change is None and defect.is_open:
                yield defect, defect
        yield from ((defect, defect) for defect in self.gone)


def _tally(defects: Iterable[tuple[Defect, Defect]], length: float) -> tuple[float, float]:
    """The potholes, and an estimated cracked percentage. Each pair is (defect for the share, defect for the class)."""
    potholes = area = 0.0
    for counted, defect in defects:
        potholes += counted.share * is_pothole(defect.name)
        area += counted.share * cracked_area(defect.name, defect.measure)
    return potholes, min(100 * area / (LANE_METRES * length), 100)


def ranks(scores: Sequence[float | None]) -> list[int | None]:
    """1 is the worst. Equal scores share a rank."""
    worst_first = sorted(-each for each in scores if each is not None)
    return [None if each is None else 1 + bisect_left(worst_first, -each) for each in scores]


def within(spans: Iterable[Span], start: float, end: float) -> list[Span]:
    return [(max(low, start), min(high, end)) for low, high in spans if min(high, end) > max(low, start)]


def length_of(spans: Iterable[Span]) -> float:
    return sum(end - start for start, end in spans)


class Stretches:
    """All stretches. `seen` has the spans that the detector looked at. With `named`, every id is a string."""

    def __init__(self, seen: dict[DirectedRoad, list[Span]], length: float, named: bool = False) -> None:
        self._length = length
        self._on: dict[DirectedRoad, list[Stretch]] = {}
        self._cut: dict[DirectedRoad, list[Stretch]] = {}
        self._off_network: list[Stretch] = []
        for route_number, way in enumerate((way for way in seen if not way.road and way.length >= 1), 1):
            for start, end, was_seen in _parts(seen[way], way.length):
                for cut in _cuts(start, end, length):
                    number = len(self._off_network) + 1
                    stretch = Stretch(
                        str(number) if named else number,
                        route_number,
                        way,
                        *cut,
                        [cut] * was_seen,
                        was_seen,
                        length / 2,
                    )
                    self._off_network.append(stretch)
                    self._cut.setdefault(way, []).append(stretch)
                    if was_seen:
                        self._on.setdefault(way, []).append(stretch)
        for way in (way for way in seen if way.road):
            self._on[way] = sorted(self._along_road(way, seen[way]), key=lambda stretch: stretch.start)

    @property
    def all(self) -> list[Stretch]:
        """All stretches. Of the network's roads, only the driven ones are included."""
        on_roads = (stretch for way, stretches in self._on.items() if way.road for stretch in stretches)
        return [*on_roads, *self._off_network]

    def at(self, way: DirectedRoad, along: float) -> Stretch | None:
        """The stretch nearest to this place, among those that were at least partly seen."""
        found = self._on.get(way, [])
        after = bisect_right(found, along, key=lambda stretch: stretch.start)
        near = found[max(0, after - 1) : after + 1][::-1]
        return min(near, key=lambda stretch: max(stretch.start - along, along - stretch.end, 0), default=None)

    def covering(self, way: DirectedRoad, along: float) -> Stretch | None:
        """The stretch that covers this place, seen or not."""
        found = self._on[way] if way.road else self._cut[way]
        after = bisect_right(found, along, key=lambda stretch: stretch.start)
        return found[after - 1] if after else None

    def look(self, profiles: Mapping[DirectedRoad, Profile], earlier: Mapping[DirectedRoad, Profile]) -> None:
        for way, stretches in self._on.items():
            for stretch in stretches:
                stretch.view = _view(profiles[way], earlier.get(way), metres_between(stretch.start, stretch.end))

    def _along_road(self, way: DirectedRoad, seen: Sequence[Span]) -> Iterator[Stretch]:
        """A road's stretches.

        Cuts and ids depend only on the road; each is then trimmed to the part that was driven.
        """
        assert way.road
        for number, cut in enumerate(_cuts(0, way.length, self._length), 1):
            start, end = sorted(map(way.as_drawn, cut))
            if length_of(spans := within(seen, start, end)) >= 0.1:
                name = f"{way.road.key}/{number}{'F' if way.forward else 'B'}"
                is_driven = length_of(spans) >= (end - start) / 2
                yield Stretch(name, None, way, spans[0][0], spans[-1][1], spans, is_driven, self._length / 2)


def _view(profile: Profile, earlier: Profile | None, part: slice) -> View:
    if fault := profile.fault_in(part):
        return View(fault)
    viewed, good, cracked = profile.is_viewed(part), profile.good[part] > 0, profile.mean_cracked(part)
    viewed_m, good_m = np.count_nonzero(viewed), np.count_nonzero(good)
    is_read = 2 * good_m >= viewed_m > 0
    if not viewed_m:  # a few metres between two passes
        return View()
    driven_at = float(np.sort(profile.good_at[part])[len(good) // 2])
    view = View(None, float(cracked.sum() / good_m) if is_read else None, driven_at)
    if not earlier or 2 * (compared_m := np.count_nonzero(viewed & earlier.is_viewed(part))) < viewed_m:
        return view
    both = good & (earlier.good[part] > 0)
    is_comparable = is_read and 2 * np.count_nonzero(both) >= compared_m
    change = float((cracked - earlier.mean_cracked(part))[both].sum() / good_m) if is_comparable else None
    return replace(view, compared_m=float(compared_m), cracked_change=change)


def _cuts(start: float, end: float, length: float) -> Iterator[Span]:
    """Cuts a span into pieces of `length`. A short remainder joins the piece before it."""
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
