"""The roads beside one route, cut into edges at their junctions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy  # which loads each part, slowly, at its first use
import shapely

from rdd.survey.network.geometry import JUNCTION_METRES, FlatMap, vertices
from rdd.survey.network.road import Road

# A piece of an edge: its road's index, and the metres along that road at which it is entered and left.
Span = tuple[int, float, float]


@dataclass(frozen=True)
class Nearby:
    """The nearest places on roads to some points.

    Each has its `point`'s index, its `edge`, and metres `along` its road.

    `offset` is the vector from the place to the point.
    """

    point: np.ndarray
    edge: np.ndarray
    along: np.ndarray
    offset: np.ndarray


class RoadGraph:
    """Edge i is the part of `roads[road[i]]` between the metres `bounds[i]`, and joins the two `nodes[i]`."""

    def __init__(self, roads: Sequence[Road], flat: FlatMap) -> None:
        self.roads = roads
        positions, owners = vertices(roads)
        points = flat.of_positions(positions)
        lines = shapely.linestrings(points, indices=owners)
        self.lengths = shapely.length(lines)
        edges = np.array(_cut_at_junctions(lines, self.lengths))
        self.road, self.bounds, self.nodes = edges[:, 0].astype(int), edges[:, 1:3], edges[:, 3:].astype(int)

        steps = np.diff(points, axis=0)
        kept = (np.diff(owners) == 0) & steps.any(axis=1)
        self._owners, self._starts, self._steps = owners[:-1][kept], points[:-1][kept], steps[kept]
        self._sizes = np.hypot(*self._steps.T)
        self._before = np.r_[0, self.lengths.cumsum()]
        self._alongs = self._sizes.cumsum() - self._sizes - self._before[self._owners]
        self._segments = shapely.STRtree(shapely.linestrings(np.stack([self._starts, points[1:][kept]], axis=1)))

    def nearby(self, points: np.ndarray, metres: float) -> Nearby:
        """The places within `metres`, by point and then distance. A road that bends back can have several."""
        point, segment = self._segments.query(shapely.box(*(points - metres).T, *(points + metres).T))
        order = np.lexsort((segment, point))
        point, segment = point[order], segment[order]
        offset, steps, road = points[point] - self._starts[segment], self._steps[segment], self._owners[segment]
        share = ((offset * steps).sum(axis=1) / self._sizes[segment] ** 2).clip(0, 1)
        offset -= share[:, None] * steps
        distance = np.hypot(*offset.T)
        follows = (np.diff(point) == 0) & (np.diff(segment) == 1) & (np.diff(road) == 0)
        beaten = np.zeros(len(point), bool)
        beaten[:-1] = follows & (np.diff(distance) < 0)
        beaten[1:] |= follows & (np.diff(distance) >= 0)
        kept = np.flatnonzero(~beaten & (distance <= metres))
        kept = kept[np.lexsort((distance[kept], point[kept]))]
        road, along = road[kept], (self._alongs[segment] + share * self._sizes[segment])[kept]
        # With the roads laid end to end, a metre apart, one search finds every place's edge.
        starts = self._before[self.road] + self.road + self.bounds[:, 0]
        edge = np.searchsorted(starts, self._before[road] + road + along + 1e-4) - 1
        return Nearby(point[kept], edge, along.clip(*self.bounds[edge].T), offset[kept])


class ShortestWays:
    """The shortest ways between nodes, over only the given edges, and up to `limit` metres long."""

    def __init__(self, graph: RoadGraph, edges: np.ndarray, limit: float) -> None:
        self._graph, self._nodes = graph, np.unique(graph.nodes[edges])
        lengths = np.ptp(graph.bounds[edges], axis=1)
        longest_first = np.argsort(-lengths, kind="stable")
        ends = np.sort(self._index(graph.nodes[edges[longest_first]]), axis=1).tolist()
        # Of two edges between the same nodes, the shorter comes last and stays.
        self._edges = dict(zip(map(tuple, ends), edges[longest_first].tolist(), strict=True))
        weights = np.ptp(graph.bounds[list(self._edges.values())], axis=1)
        links = scipy.sparse.csr_matrix((weights, np.transpose(list(self._edges))), (len(self._nodes),) * 2)
        self._metres, self._previous = scipy.sparse.csgraph.dijkstra(
            links, directed=False, return_predecessors=True, limit=limit
        )

    def _index(self, nodes: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._nodes, nodes)

    def metres(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return self._metres[self._index(sources), self._index(targets)]

    def spans(self, source: int, target: int) -> list[Span]:
        first, here = self._index(np.array([source, target])).tolist()
        spans = []
        while here != first:
            before = int(self._previous[first, here])
            edge = self._edges[min(before, here), max(before, here)]
            start, end = self._graph.bounds[edge, :: 1 if self._graph.nodes[edge, 0] == self._nodes[before] else -1]
            spans.append((int(self._graph.road[edge]), float(start), float(end)))
            here = before
        return spans[::-1]


def _cut_at_junctions(lines: np.ndarray, lengths: np.ndarray) -> list[tuple[int, float, float, int, int]]:
    """Cuts lines where they meet or cross. An edge is (line index, start, end, start node, end node)."""
    tree = shapely.STRtree(lines)
    first, second = tree.query(lines, "intersects")
    crossings = shapely.intersection(lines[first[first < second]], lines[second[first < second]])
    ends = [shapely.get_point(lines, 0), shapely.get_point(lines, -1)]
    junctions = shapely.get_coordinates(np.concatenate([*ends, crossings]))
    close = scipy.spatial.KDTree(junctions).query_pairs(JUNCTION_METRES, output_type="ndarray").T
    links = scipy.sparse.coo_matrix((np.ones(close.shape[1]), close), (len(junctions),) * 2)
    _, nodes = scipy.sparse.csgraph.connected_components(links)
    distinct = np.unique(nodes, return_index=True)[1]
    points = shapely.points(junctions[distinct])
    at, on = tree.query(points, "dwithin", JUNCTION_METRES)
    cuts = [{0.0: nodes[index], length: nodes[len(lines) + index]} for index, length in enumerate(lengths.tolist())]
    alongs = shapely.line_locate_point(lines[on], points[at]).tolist()
    for index, along, node in zip(on.tolist(), alongs, nodes[distinct[at]].tolist(), strict=True):
        if node not in cuts[index].values():
            cuts[index].setdefault(along, node)
    return [
        (index, start, end, each[start], each[end])
        for index, each in enumerate(cuts)
        for start, end in pairwise(sorted(each))
    ]
