"""Lays routes on lanes, so that all passes over one side of a road share one measure of distance."""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rdd.survey.gps.fixes import split, step_lengths, to_points
from rdd.survey.gps.track import Route
from rdd.survey.roads.coverage import join_spans
from rdd.survey.roads.findings import FilmedRoute, Road, Span
from rdd.survey.roads.grid import Grid
from rdd.survey.roads.network.matching import Leg, match_routes
from rdd.survey.roads.network.plan import Plan

# Without a network, two passes this close together and in one direction are on the same road.
SAME_ROAD_METRES = 20
SAME_DIRECTION = 0.7
# Routes that meet or part for less than this only cross, or have a GPS error.
LEAST_METRES = 45
# A route comes back to a place after this far at the soonest.
LAP_METRES = 80
BLOCK_POINTS = 10
LONE_PHOTO_METRES = 20


@dataclass(eq=False)
class Lane:
    """One direction of travel: on a `road` of the network, or else where a drive first went."""

    line: Route
    road: Road | None = None
    forward: bool = True

    @cached_property
    def length(self) -> float:
        return float(self.line.metres[-1])

    def chainage(self, along: float) -> float:
        """Lanes count in the direction of travel, and roads as they are drawn."""
        return along if self.forward else self.length - along


@dataclass
class Piece:
    """At these `metres` of a route, it is `along` so many of a lane."""

    lane: Lane
    metres: list[float]
    along: list[float]

    def at(self, metres: float) -> float:
        beyond = metres - min(max(metres, self.metres[0]), self.metres[-1])
        after = bisect_right(self.metres, metres)
        near = slice(max(0, after - 1), after + 1)
        return min(max(float(np.interp(metres, self.metres[near], self.along[near]) + beyond), 0), self.lane.length)


class Lanes:
    """Earlier routes come first. Off the network, those that are to stay `apart` get lanes of their own."""

    def __init__(
        self, routes: Sequence[FilmedRoute], roads: Sequence[Road] | None, apart: Collection[FilmedRoute] = ()
    ) -> None:
        self.plan = Plan(roads, roads[0].positions[0]) if roads else None
        self.lines = {filmed: filmed.route() for filmed in routes}
        self._of_roads: dict[tuple[Road, bool], Lane] = {}
        self._pieces: dict[FilmedRoute, list[Piece]] = {}
        self._blocks: Grid[tuple[FilmedRoute, np.ndarray]] = Grid(5 * BLOCK_POINTS + SAME_ROAD_METRES)
        self._apart = set(apart)
        matches = match_routes(self.plan, routes) if self.plan else [[] for _ in routes]
        for filmed, legs in zip(routes, matches, strict=True):
            pieces, reached = self._pieces.setdefault(filmed, []), 0.0
            for piece in map(self._on_road, legs):
                if piece.metres[0] - reached > LEAST_METRES / 2:
                    self._lay(filmed, reached, piece.metres[0])
                pieces.append(piece)
                reached = piece.metres[-1]
            if not pieces or filmed.length - reached > LEAST_METRES / 2:
                self._lay(filmed, reached, filmed.length)

    def locate(self, route: FilmedRoute, metres: float) -> tuple[Lane, float]:
        pieces = self._pieces[route]
        piece = pieces[max(0, bisect_right(pieces, metres, key=lambda piece: piece.metres[0]) - 1)]
        return piece.lane, piece.at(metres)

    def nearest_road(self, position: Sequence[float]) -> tuple[Road, float] | None:
        """For a photo that is on no route: the road and the distance along it."""
        found = self.plan.nearest(position, LONE_PHOTO_METRES) if self.plan else None
        return found and (found[0], found[1] * self.lane_of(found[0]).length)

    def lane_of(self, road: Road, forward: bool = True) -> Lane:
        if (road, forward) not in self._of_roads:
            points = to_points(road.positions[:, 1], road.positions[:, 0])[:: 1 if forward else -1]
            metres = np.r_[0, step_lengths(points).cumsum()]
            self._of_roads[road, forward] = Lane(Route(metres, points, metres), road, forward)
        return self._of_roads[road, forward]

    def seen(self, routes: Sequence[FilmedRoute]) -> dict[Lane, list[Span]]:
        """Each lane that the routes were on, with the spans of it that the detector looked at."""
        spans: dict[Lane, list[Span]] = {}
        for route in routes:
            for piece in self._pieces[route]:
                overlaps = ((max(start, piece.metres[0]), min(end, piece.metres[-1])) for start, end in route.seen)
                on_lane = [(piece.at(start), piece.at(end)) for start, end in overlaps if end > start]
                spans.setdefault(piece.lane, []).extend(span for span in on_lane if span[1] > span[0])
        return {lane: join_spans(each, SAME_ROAD_METRES) for lane, each in spans.items()}

    def _on_road(self, leg: Leg) -> Piece:
        lane = self.lane_of(leg.road, leg.forward)
        return Piece(lane, leg.metres, [share * lane.length for share in leg.shares])

    def _lay(self, filmed: FilmedRoute, start: float, end: float) -> None:
        """Off the network: on the lanes of earlier passes where it follows them, and on new ones elsewhere."""
        line, pieces = self.lines[filmed], self._pieces[filmed]
        inside = slice(np.searchsorted(line.metres, start - 0.01), np.searchsorted(line.metres, end + 0.01))
        metres = line.metres[inside]
        twins = [None if filmed in self._apart else twin for twin in self._twins(filmed, inside)]
        follows = np.array([twin is not None for twin in twins])
        for wanted in (False, True):
            for run in split(np.diff(follows)):
                short = np.ptp(metres[run]) < min(LEAST_METRES if wanted else LEAST_METRES / 2, (end - start) / 2)
                between = run.start > 0 and run.stop < len(follows) and np.ptp(metres[run]) < LEAST_METRES
                if follows[run.start] == wanted and (short or between):
                    follows[run] = not wanted
        for run in split(np.diff(follows)):
            first = float(metres[run.start]) if run.start else start
            last = float(metres[run.stop]) if run.stop < len(metres) else end
            if not follows[run.start]:
                pieces.append(Piece(Lane(line.part(first, last)), [first, last], [0, last - first]))
                continue
            for here, twin in zip(metres[run].tolist(), twins[run], strict=True):
                if twin:
                    self._follow(pieces, here, *self.locate(*twin))

    @staticmethod
    def _follow(pieces: list[Piece], metres: float, lane: Lane, along: float) -> None:
        last = pieces[-1] if pieces else None
        if last and last.lane is lane and abs(along - last.along[-1] - metres + last.metres[-1]) < LEAST_METRES:
            last.metres.append(metres)
            last.along.append(along)
        else:
            pieces.append(Piece(lane, [metres], [along]))

    def _twins(self, filmed: FilmedRoute, inside: slice) -> Iterator[tuple[FilmedRoute, float] | None]:
        """For each point, the earlier route that passed there in the same direction, and the metres along that."""
        line = self.lines[filmed]
        rows = np.column_stack([line.points, line.heading(line.metres), line.metres])[inside]
        for first in range(0, len(rows), BLOCK_POINTS):
            block = rows[first : first + BLOCK_POINTS]
            middle, lap = block[len(block) // 2, :3].tolist(), block[0, 6] - LAP_METRES
            others = [other for other in self._blocks.near(middle) if other[0] is not filmed or other[1][-1, 6] < lap]
            twins: list[tuple[FilmedRoute, float] | None] = [None] * len(block)
            if others:
                owners, known = [route for route, each in others for _ in each], np.vstack([each for _, each in others])
                apart = block[:, None, :3] - known[:, :3]
                distances = np.where(block[:, 3:6] @ known[:, 3:6].T > SAME_DIRECTION, (apart**2).sum(axis=2), np.inf)
                for row, column in enumerate(distances.argmin(axis=1).tolist()):
                    along = float(apart[row, column] @ known[column, 3:6])
                    # Beyond the end of the earlier pass, the road is new.
                    if distances[row, column] < SAME_ROAD_METRES**2 and abs(along) < SAME_ROAD_METRES / 2:
                        twins[row] = owners[column], known[column, 6] + along
            if new := [row for row, twin in enumerate(twins) if not twin]:
                self._blocks.add(middle, (filmed, block[new]))
            yield from twins
