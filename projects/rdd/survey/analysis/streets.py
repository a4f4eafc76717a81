"""Adds stretches up to streets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from rdd.survey.analysis.stretches import Stretch, length_of, score
from rdd.survey.network.road import Road
from rdd.survey.network.streets import StreetStart, street_starts
from rdd.survey.records import Span, join_spans


@dataclass(eq=False)
class Street:
    """`driven` has the metres that were seen of each of its roads, in either direction. `stretches` have a score."""

    id: str
    name: str
    start: StreetStart | None
    driven: dict[Road, float] = field(default_factory=dict)
    stretches: list[Stretch] = field(default_factory=list)

    @property
    def compared(self) -> list[Stretch]:
        return [stretch for stretch in self.stretches if stretch.earlier_weight is not None]

    @property
    def score(self) -> float | None:
        return _score(self.stretches)

    @property
    def earlier_score(self) -> float | None:
        """Road that the earlier survey did not see counts as it does now."""
        return _score(self.stretches, earlier=True) if self.compared else None

    @property
    def score_change(self) -> float | None:
        """On the road that both surveys saw."""
        now, then = _score(self.compared), _score(self.compared, earlier=True)
        return None if now is None or then is None else round(now - then, 1)


def find_streets(roads: Sequence[Road], stretches: Sequence[Stretch]) -> list[Street]:
    """Worst first, then those that were not driven. A nameless one is left out unless it was."""
    starts, seen = street_starts(roads), defaultdict[Road | None, list[Span]](list)
    streets: dict[str, Street] = {}
    for stretch in stretches:
        ends = (sorted(map(stretch.way.as_drawn, span)) for span in stretch.seen)
        seen[stretch.way.road] += [(start, end) for start, end in ends]
    for road in roads:
        street = streets.setdefault(road.street_id, Street(road.street_id, road.street, starts.get(road.street_id)))
        street.driven[road] = length_of(join_spans(seen.get(road, ()), 0))
    for stretch in stretches:
        if stretch.way.road and stretch.scored_length:
            streets[stretch.way.road.street_id].stretches.append(stretch)
    shown = [each for each in streets.values() if any(road.name or metres for road, metres in each.driven.items())]
    return sorted(shown, key=lambda street: (not street.stretches, -(street.score or 0), street.name, street.id))


def _score(stretches: Sequence[Stretch], earlier: bool = False) -> float | None:
    weights = (
        each.earlier_weight if earlier and each.earlier_weight is not None else each.weight for each in stretches
    )
    return score(sum(weights), sum(each.scored_length or 0 for each in stretches))
