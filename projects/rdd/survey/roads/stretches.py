"""Cuts the routes into stretches, and scores those that were seen."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from rdd.classes import canonical_name
from rdd.survey.gps.track import Route

# Any other class is worth 1. Joints, worn paint, manhole covers and repairs are no damage to the pavement.
POINTS = {"D00": 1, "D10": 1, "D20": 3, "Block crack": 3, "D40": 5} | dict.fromkeys(
    ("D01", "D11", "D43", "D44", "D50", "Repair"), 0
)
# Each condition, with the score up to which it holds.
CONDITIONS = (("clean", 0), ("light", 10), ("moderate", 30), ("heavy", None))
NOT_SEEN = "not seen"
# The road between two pictures further apart than this was not seen.
VIEW_METRES = 25


@dataclass(eq=False)
class Stretch:
    """From `start` to `end` metres along a route. `scored_length` is None where the road was not seen."""

    number: int
    route_number: int
    route: Route
    start: float
    end: float
    scored_length: float | None
    counts: Counter[str] = field(default_factory=Counter)
    rank: int | None = None

    @property
    def score(self) -> float | None:
        """Points per 100 m, to one decimal."""
        if self.scored_length is None:
            return None
        total = sum(points(name) * count for name, count in self.counts.items())
        return int(1000 * total / self.scored_length + 0.5) / 10  # halves go up, as they do in the report

    @property
    def condition(self) -> str:
        score = self.score
        return NOT_SEEN if score is None else next(name for name, top in CONDITIONS if top is None or score <= top)


def points(class_name: str) -> int:
    return POINTS.get(canonical_name(class_name), 1)


class Stretches:
    """All stretches of a survey. `views` has, for each route, the metres along it at which a picture was taken."""

    def __init__(self, views: dict[Route, list[float]], length: float, spacing: float) -> None:
        self.all: list[Stretch] = []
        self._seen: dict[Route, list[Stretch]] = {}
        routes = [route for route in views if route.metres[-1] >= 1]
        for route_number, route in enumerate(routes, 1):
            for start, end, seen in _parts(sorted(views[route]), float(route.metres[-1]), spacing):
                # A short remainder joins the stretch before it: one crack in a few metres would top the list.
                count = max(1, int((end - start) / length + 0.5))
                for low, high in pairwise([*(start + length * np.arange(count)).tolist(), end]):
                    scored_length = round(max(high - low, length / 2), 1) if seen else None
                    self.all.append(Stretch(len(self.all) + 1, route_number, route, low, high, scored_length))
                    if seen:
                        self._seen.setdefault(route, []).append(self.all[-1])

    def at(self, route: Route, metres: float) -> Stretch | None:
        seen = self._seen.get(route)
        return seen[max(0, bisect_right(seen, metres, key=lambda stretch: stretch.start) - 1)] if seen else None

    def rank(self) -> None:
        """1 is the worst. Equal scores share a rank."""
        scores = {stretch: -score for stretch in self.all if (score := stretch.score) is not None}
        worst_first = sorted(scores.values())
        for stretch, score in scores.items():
            stretch.rank = 1 + bisect_left(worst_first, score)


def _parts(views: Sequence[float], length: float, spacing: float) -> Iterator[tuple[float, float, bool]]:
    """The start and end of each part of a route, and whether it was seen. A picture shows `spacing` metres."""
    seen: list[list[float]] = []
    for index, metres in enumerate(views):
        if not index or metres - views[index - 1] > max(VIEW_METRES, 2 * spacing + 1):
            seen.append([0 if metres <= spacing + 1 and not index else metres, 0])
        seen[-1][1] = length if length - metres <= spacing + 1 else metres + spacing
    reached = 0.0
    for start, end in seen:
        start = min(start, max(reached, end - spacing))
        if start > reached:
            yield reached, start, False
        yield start, end, True
        reached = end
    if reached < length:
        yield reached, length, False
