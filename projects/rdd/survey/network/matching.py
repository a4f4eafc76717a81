"""Matches routes, and photos that are on no route, to the road network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import shapely

from rdd.survey.gps.fixes import to_degrees, to_points
from rdd.survey.gps.track import Route
from rdd.survey.network.geometry import FlatMap, boxes_around, lines_of
from rdd.survey.network.graph import RoadGraph, Span
from rdd.survey.network.road import Road
from rdd.survey.network.viterbi import SEARCH_METRES, STEP_METRES, best_way

# Where a route joins or leaves the network at a junction, the GPS's error alone puts this much on another road.
SLIVER_METRES = 6


@dataclass
class Leg:
    """A part of a route on one road. At each of the route's `metres`, the matching share of the road is done."""

    road: Road
    forward: bool
    metres: list[float] = field(default_factory=list)
    shares: list[float] = field(default_factory=list)


def match_routes(roads: Sequence[Road], routes: Sequence[Route]) -> list[list[Leg]]:
    """Each route's legs, in order. A part off the network has none. Routes are matched independently."""
    tree = shapely.STRtree(lines_of(roads) if roads else [])
    return [list(_match(roads, tree, route)) for route in routes]


def nearest_roads(roads: Sequence[Road], positions: np.ndarray, metres: float) -> list[tuple[Road, float] | None]:
    """For each longitude and latitude, the nearest road within a distance, and the share of its length there."""
    tree, found = shapely.STRtree(lines_of(roads) if roads else []), []
    positions = np.reshape(positions, (-1, 2))
    for box, point in zip(boxes_around(positions, metres), to_points(positions[:, 1], positions[:, 0]), strict=True):
        flat, here = FlatMap(point), shapely.Point(0, 0)
        lines = {roads[i]: shapely.LineString(flat.of_positions(roads[i].positions)) for i in sorted(tree.query(box))}
        distances = {road: line.distance(here) for road, line in lines.items() if line.dwithin(here, metres)}
        road = min(distances, key=distances.__getitem__, default=None)
        found.append((road, lines[road].project(here, normalized=True)) if road else None)
    return found


def _match(roads: Sequence[Road], tree: shapely.STRtree, route: Route) -> Iterator[Leg]:
    metres = np.linspace(route.metres[0], route.metres[-1], 2 + int(np.ptp(route.metres) / STEP_METRES))
    points = route.at(metres)
    beside = np.unique(tree.query(boxes_around(to_degrees(points), SEARCH_METRES), "intersects")[1])
    if not len(beside):
        return
    flat = FlatMap(points[len(points) // 2])
    graph = RoadGraph([roads[index] for index in beside], flat)
    driven = best_way(graph, flat.of_points(points), metres[1] - metres[0])
    steps = zip(metres.tolist(), metres[1:].tolist(), driven, strict=False)
    for on_network, run in groupby(steps, key=lambda step: bool(step[2])):
        legs = _legs(graph, run) if on_network else []
        for end in (0, -1):
            if len(legs) > 1 and np.ptp(legs[end].shares) * legs[end].road.length < SLIVER_METRES:
                del legs[end]
        yield from legs


def _legs(graph: RoadGraph, steps: Iterator[tuple[float, float, list[Span]]]) -> list[Leg]:
    """Joins the steps' spans into legs. A step is (start, end, spans), in metres of the route."""
    legs: list[Leg] = []
    for start, end, spans in steps:
        spans = [span for span in spans if abs(span[2] - span[1]) > 1e-6]
        total, reached = sum(abs(last - first) for _, first, last in spans), start
        for index, first, last in spans:
            road, length, forward = graph.roads[index], float(graph.lengths[index]), last > first
            entered, left = (along / length if forward else 1 - along / length for along in (first, last))
            leg = legs[-1] if legs and legs[-1].road is road and legs[-1].forward == forward else None
            # Start a new leg where a ring closes, or where a loop crosses itself.
            if not (leg and -SEARCH_METRES < (entered - leg.shares[-1]) * length < 1):
                legs.append(leg := Leg(road, forward, [legs[-1].metres[-1] if legs else start], [entered]))
            reached = min(end, reached + (end - start) * abs(last - first) / total)
            leg.metres.append(reached)
            leg.shares.append(max(left, leg.shares[-1]))
        if legs and not spans:
            legs[-1].metres.append(end)
            legs[-1].shares.append(legs[-1].shares[-1])
    return legs
