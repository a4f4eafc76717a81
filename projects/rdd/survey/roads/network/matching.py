"""Finds the way through the network that explains a route best, with fastmm's hidden Markov model."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import scipy  # which loads each part, slowly, at its first use
import shapely

from rdd.survey.roads.findings import FilmedRoute, Road
from rdd.survey.roads.network.plan import Plan

if TYPE_CHECKING:
    import fastmm

SEARCH_METRES = 25
GPS_ERROR_METRES = 8
CANDIDATES = 16
JITTER_METRES = 5
EVERY_NTH_POSITION = 4
LONGEST_DETOUR_METRES = 120
# Owners' lines do not always meet exactly.
JUNCTION_METRES = 1.5
# A drive off the network comes this close to a road that it only crosses.
LEAST_METRES = 2 * SEARCH_METRES + 10


class Edge(NamedTuple):
    """A part of a road between two junctions. Its metres count in the direction of travel."""

    road: Road
    forward: bool
    start: float
    end: float
    road_length: float


@dataclass
class Leg:
    """A run along one road. At each of the route's `metres`, this share of the road lies behind."""

    road: Road
    forward: bool
    metres: list[float] = field(default_factory=list)
    shares: list[float] = field(default_factory=list)


@contextmanager
def _silenced() -> Iterator[None]:
    """fastmm logs from C++ to the standard output, and has no switch for that."""
    sys.stdout.flush()
    kept = os.dup(1)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
            yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


@_silenced()
def match_routes(plan: Plan, routes: Sequence[FilmedRoute]) -> list[list[Leg]]:
    """Each route's legs, in order. It has none where it leaves the network."""
    import fastmm  # not on every platform, and only `--roads` needs it

    if not routes:
        return []
    near, network = plan.near(np.vstack([route.positions for route in routes]), 2 * SEARCH_METRES), fastmm.Network()
    edges: list[Edge] = []
    for index, start, end, source, target in _edges(plan.lines[near]) if len(near) else ():
        road, line = plan.roads[near[index]], plan.lines[near[index]]
        points, length = _between(line, start, end), line.length
        if road.forward:
            network.add_edge(len(edges), source, target, points)
            edges.append(Edge(road, True, start, end, length))
        if road.backward:
            network.add_edge(len(edges), target, source, points[::-1])
            edges.append(Edge(road, False, length - end, length - start, length))
    if not edges:
        return [[] for _ in routes]
    # fastmm fails on a network that has no short edge. This one is where no route goes.
    network.add_edge(len(edges), -1, -2, [(1e8, 0), (1e8, 1)])
    network.finalize()
    with TemporaryDirectory() as folder:
        matcher = fastmm.FastMapMatch(network, fastmm.TransitionMode.SHORTEST, LONGEST_DETOUR_METRES, cache_dir=folder)
    return [list(_legs(matcher, edges, plan, route)) for route in routes]


def _legs(matcher: "fastmm.FastMapMatch", edges: list[Edge], plan: Plan, route: FilmedRoute) -> Iterator[Leg]:
    import fastmm

    count = len(route.positions)
    chosen = np.linspace(0, count - 1, 2 + (count - 2) // EVERY_NTH_POSITION).round().astype(int)
    metres = (chosen * route.length / (count - 1)).tolist()
    trajectory = fastmm.Trajectory.from_xy_tuples(list(map(tuple, plan.flat(route.positions[chosen]).tolist())))
    result = matcher.match(trajectory, CANDIDATES, SEARCH_METRES, GPS_ERROR_METRES, reverse_tolerance=JITTER_METRES)
    for part in (part for part in result.subtrajectories if part.error_code == fastmm.MatchErrorCode.SUCCESS):
        legs: list[Leg] = []
        matched = 0.0
        for segment in part.segments:
            start, end = metres[segment.p0.trajectory_index], metres[segment.p1.trajectory_index]
            spans = _spans(segment, edges)
            total = sum(last - first for _, first, last in spans)
            matched += total
            for edge, first, last in spans:
                leg = legs[-1] if legs else None
                same_lane = leg and leg.road is edge.road and leg.forward == edge.forward
                # A ring is entered anew at its seam.
                if not (leg and same_lane and abs(leg.shares[-1] * edge.road_length - first) < 3 * JITTER_METRES):
                    legs.append(leg := Leg(edge.road, edge.forward, [start], [first / edge.road_length]))
                start += (end - metres[segment.p0.trajectory_index]) * (last - first) / total
                leg.metres.append(start)
                leg.shares.append(last / edge.road_length)
        driven = metres[part.end_index] - metres[part.start_index]
        if driven >= min(LEAST_METRES, 0.9 * route.length) and matched > 0.6 * driven:
            yield from legs


def _spans(segment: "fastmm.MatchSegment", edges: list[Edge]) -> list[tuple[Edge, float, float]]:
    """The edges between two positions, each with the metres along its road at which it is entered and left."""
    path = [edges[edge.edge_id] for edge in segment.edges]
    firsts, lasts = [edge.start for edge in path], [edge.end for edge in path]
    if path:
        firsts[0] += segment.p0.offset_from_start_of_edge
        lasts[-1] = path[-1].start + segment.p1.offset_from_start_of_edge
    return [span for span in zip(path, firsts, lasts, strict=True) if span[2] > span[1]]


def _edges(lines: np.ndarray) -> Iterator[tuple[int, float, float, int, int]]:
    """Cuts lines where they meet or cross. Yields a line's index, two distances along it and the nodes there."""
    tree = shapely.STRtree(lines)
    first, second = tree.query(lines, "intersects")
    crossings = shapely.intersection(lines[first[first < second]], lines[second[first < second]])
    ends = [shapely.get_point(lines, 0), shapely.get_point(lines, -1)]
    junctions = shapely.get_coordinates(np.concatenate([*ends, crossings]))
    close = scipy.spatial.KDTree(junctions).query_pairs(JUNCTION_METRES, output_type="ndarray").T
    links = scipy.sparse.coo_array((np.ones(close.shape[1]), close), (len(junctions),) * 2)
    _, nodes = scipy.sparse.csgraph.connected_components(links)
    distinct = np.unique(nodes, return_index=True)[1]
    points = shapely.points(junctions[distinct])
    at, on = tree.query(points, "dwithin", JUNCTION_METRES)
    lengths = shapely.length(lines).tolist()
    cuts = [{0.0: int(nodes[index]), length: int(nodes[len(lines) + index])} for index, length in enumerate(lengths)]
    alongs = shapely.line_locate_point(lines[on], points[at]).tolist()
    for index, along, node in zip(on.tolist(), alongs, nodes[distinct[at]].tolist(), strict=True):
        if node not in cuts[index].values():
            cuts[index].setdefault(along, node)
    for index, each in enumerate(cuts):
        yield from ((index, start, end, each[start], each[end]) for start, end in pairwise(sorted(each)))


def _between(line: shapely.LineString, start: float, end: float) -> list[tuple[float, ...]]:
    points = shapely.get_coordinates(line)
    along = np.r_[0, np.hypot(*np.diff(points, axis=0).T).cumsum()]
    kept = np.r_[start, np.unique(along[(along > start) & (along < end)]), end]
    return list(zip(*(np.interp(kept, along, axis).tolist() for axis in points.T), strict=True))
