"""Maps routes onto directed roads, so that all passes over one side of a road share one measure of distance."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rdd.survey.analysis.grid import Grid
from rdd.survey.gps.fixes import split, step_lengths, to_points
from rdd.survey.gps.track import Route
from rdd.survey.network.road import Road
from rdd.survey.records import FilmedRoute, Span, Survey, join_spans

# Without a network, two passes this close together and in one direction are on the same road.
SAME_ROAD_METRES = 20
SAME_DIRECTION = 0.7
# Routes that join or separate for less than this are only crossing, or have a GPS error.
LEAST_METRES = 45
# A route can return to a place only after at least this distance.
LAP_METRES = 80
BLOCK_POINTS = 10
# A shorter gap between two roads of the network is a cut corner.
OFF_NETWORK_METRES = 10
# A gap of up to this length between two seen spans is a GPS error, and counts as seen.
BRIDGED_METRES = 5


@dataclass(eq=False)
class DirectedRoad:
    """One direction of travel: on a `road` of the network, or else where a drive first went."""

    line: Route
    road: Road | None = None
    forward: bool = True

    @cached_property
    def length(self) -> float:
        return float(self.line.metres[-1])

    def as_drawn(self, along: float) -> float:
        """Converts metres in the direction of travel to metres in the direction in which the road is drawn."""
        return along if self.forward else self.length - along

    def chainage(self, along: float) -> float:
        """The metres along the street."""
        return self.road.chainage(self.as_drawn(along)) if self.road else along


@dataclass
class Piece:
    """A part of a route on one directed road. Each of its `metres` on the route matches one of `along` on the road."""

    way: DirectedRoad
    metres: list[float]
    along: list[float]

    def at(self, metres: float) -> float:
        beyond = metres - min(max(metres, self.metres[0]), self.metres[-1])
        after = bisect_right(self.metres, metres)
        near = slice(max(0, after - 1), after + 1)
        return min(max(float(np.interp(metres, self.metres[near], self.along[near]) + beyond), 0), self.way.length)


class Layout:
    """The directed roads of a survey. Off the network, the first route along a road defines its line."""

    def __init__(self, survey: Survey) -> None:
        roads = {road.key: road for road in survey.roads or ()}
        self.lines = {filmed: filmed.route() for run in survey.all_runs for filmed in run.routes}
        self._of_roads: dict[tuple[Road, bool], DirectedRoad] = {}
        self._pieces: dict[FilmedRoute, list[Piece]] = {}
        self._blocks: Grid[tuple[FilmedRoute, np.ndarray]] = Grid(5 * BLOCK_POINTS + SAME_ROAD_METRES)
        for filmed in self.lines:
            pieces, reached = self._pieces.setdefault(filmed, []), 0.0
            for key, forward, metres, shares in filmed.legs or ():
                if metres[0] - reached > OFF_NETWORK_METRES:
                    self._lay(filmed, reached, metres[0])
                way = self.directed(roads[key], forward)
                pieces.append(Piece(way, metres, [share * way.length for share in shares]))
                reached = metres[-1]
            if not pieces or filmed.length - reached > OFF_NETWORK_METRES:
                self._lay(filmed, reached, filmed.length)

    def locate(self, route: FilmedRoute, metres: float) -> tuple[DirectedRoad, float]:
        pieces = self._pieces[route]
        piece = pieces[max(0, bisect_right(pieces, metres, key=lambda piece: piece.metres[0]) - 1)]
        return piece.way, piece.at(metres)

    def directed(self, road: Road, forward: bool = True) -> DirectedRoad:
        if (road, forward) not in self._of_roads:
            points = to_points(road.positions[:, 1], road.positions[:, 0])[:: 1 if forward else -1]
            metres = np.r_[0, step_lengths(points).cumsum()]
            self._of_roads[road, forward] = DirectedRoad(Route(metres, points, metres), road, forward)
        return self._of_roads[road, forward]

    def seen(self, routes: Sequence[FilmedRoute]) -> dict[DirectedRoad, list[Span]]:
        """Each directed road that the routes were on, with the spans of it that the detector looked at."""
        spans: dict[DirectedRoad, list[Span]] = {}
        for route in routes:
            for piece in self._pieces[route]:
                spans.setdefault(piece.way, [])
            for piece, start, end in self.looked_at(route):
                spans[piece.way].append((start, end))
        return {way: join_spans(each, BRIDGED_METRES if way.road else SAME_ROAD_METRES) for way, each in spans.items()}

    def looked_at(self, route: FilmedRoute) -> Iterator[tuple[Piece, float, float]]:
        """Each span that the detector looked at, in metres along its piece's directed road."""
        for piece in self._pieces[route]:
            overlaps = ((max(start, piece.metres[0]), min(end, piece.metres[-1])) for start, end in route.seen)
            on_way = ((piece.at(start), piece.at(end)) for start, end in overlaps if end > start)
            yield from ((piece, start, end) for start, end in on_way if end > start)

    def _lay(self, filmed: FilmedRoute, start: float, end: float) -> None:
        """Maps an off-network part of a route onto earlier passes where it follows them, and else onto a new line."""
        line, pieces = self.lines[filmed], self._pieces[filmed]
        inside = slice(np.searchsorted(line.metres, start - 0.01), np.searchsorted(line.metres, end + 0.01))
        if not len(metres := line.metres[inside]):
            return
        twins = list(self._twins(filmed, inside))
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
                pieces.append(Piece(DirectedRoad(line.part(first, last)), [first, last], [0, last - first]))
                continue
            for here, twin in zip(metres[run].tolist(), twins[run], strict=True):
                if twin:
                    self._follow(pieces, here, *self.locate(*twin))

    @staticmethod
    def _follow(pieces: list[Piece], metres: float, way: DirectedRoad, along: float) -> None:
        last = pieces[-1] if pieces else None
        if last and last.way is way and abs(along - last.along[-1] - metres + last.metres[-1]) < LEAST_METRES:
            last.metres.append(metres)
            last.along.append(along)
        else:
            pieces.append(Piece(way, [metres], [along]))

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
