"""Adds stretches up to streets."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from rdd.survey.analysis.rating import Condition, Trend, condition_of, mean_by_length, trend_of
from rdd.survey.analysis.stretches import Stretch, length_of
from rdd.survey.network.road import Road
from rdd.survey.network.streets import StreetStart, street_starts
from rdd.survey.records import Span, join_spans


@dataclass(eq=False)
class Street:
    """`driven` has the metres seen of each of its roads, in either direction. `cut` has all its stretches."""

    id: str
    name: str
    start: StreetStart | None
    driven: dict[Road, float] = field(default_factory=dict)
    cut: list[Stretch] = field(default_factory=list)

    @property
    def stretches(self) -> list[Stretch]:
        """The stretches that have a score."""
        return [stretch for stretch in self.cut if stretch.score is not None]

    @property
    def cracked_percent(self) -> float | None:
        return _mean(self.cut, lambda stretch: stretch.cracked_percent)

    @property
    def condition(self) -> Condition:
        return condition_of(self.score, any(stretch.potholes for stretch in self.cut))

    @property
    def trend(self) -> Trend | None:
        now, then = _mean(self.compared, lambda each: each.score), _mean(self.cut, lambda each: each.earlier_score)
        return None if now is None or then is None else trend_of(now, then)

    @property
    def compared(self) -> list[Stretch]:
        return [stretch for stretch in self.stretches if stretch.earlier_score is not None]

    @property
    def score(self) -> float | None:
        return _mean(self.cut, lambda stretch: stretch.score)

    @property
    def earlier_score(self) -> float | None:
        """The earlier score. Road that the earlier survey did not see counts with its current score."""
        if not self.compared:
            return None
        return _mean(self.cut, lambda each: each.score if each.earlier_score is None else each.earlier_score)

    @property
    def score_change(self) -> float | None:
        """The change in score, on the road that both surveys saw."""
        return _mean(self.cut, lambda stretch: stretch.score_change)


def find_streets(roads: Sequence[Road], stretches: Sequence[Stretch]) -> list[Street]:
    """The streets, worst first, then those that were not driven. Nameless streets are listed only if driven."""
    starts, seen = street_starts(roads), defaultdict[Road | None, list[Span]](list)
    streets: dict[str, Street] = {}
    for stretch in stretches:
        ends = (sorted(map(stretch.way.as_drawn, span)) for span in stretch.seen)
        seen[stretch.way.road] += [(start, end) for start, end in ends]
    for road in roads:
        street = streets.setdefault(road.street_id, Street(road.street_id, road.street, starts.get(road.street_id)))
        street.driven[road] = length_of(join_spans(seen.get(road, ()), 0))
    for stretch in stretches:
        if stretch.way.road:
            streets[stretch.way.road.street_id].cut.append(stretch)
    shown = [each for each in streets.values() if any(road.name or metres for road, metres in each.driven.items())]
    return sorted(shown, key=lambda street: (not street.stretches, -(street.score or 0), street.name, street.id))


def _mean(stretches: Sequence[Stretch], figure: Callable[[Stretch], float | None]) -> float | None:
    return mean_by_length((stretch.scored_length or 0, figure(stretch)) for stretch in stretches)
