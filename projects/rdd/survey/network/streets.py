"""Joins roads into streets, and measures along each."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # which loads each part, slowly, at its first use
import shapely

from rdd.survey.gps.fixes import step_lengths, to_points
from rdd.survey.network.geometry import JUNCTION_METRES, METRES_PER_DEGREE, boxes_around, lines_of, vertices
from rdd.survey.network.road import Road

# A street goes on beyond a roundabout, a square or a staggered junction, and has both of its carriageways.
GAP_METRES = 100
# The cosines of the sharpest bend that a street's metres follow: where two lines touch, and across a gap.
SHARPEST_CORNER, SHARPEST_ACROSS_GAP = -0.7, 0.3


class StreetStart(NamedTuple):
    """Where a street's 0 m is. `junction` names another street that passes there."""

    longitude: float
    latitude: float
    junction: str | None


def form_streets(roads: list[Road]) -> list[Road]:
    """Sets each road's street and metres. They depend only on that street's own roads, and on their order.

    Roads of one name that lie close together are a street. Its lines are chained end to end, as straight as possible,
    into branches. The metres run along the longest branch, and continue along each of the others.
    """
    if not roads:
        return roads
    positions, owners = vertices(roads)
    inside = np.diff(owners) == 0
    steps = step_lengths(to_points(positions[:, 1], positions[:, 0]))
    lengths = np.bincount(owners[1:][inside], steps[inside]).tolist()
    points = _apart_by_name(roads, positions, owners)
    lines = shapely.linestrings(points, indices=owners)
    close = shapely.STRtree(lines).query(lines, "dwithin", GAP_METRES)
    links = scipy.sparse.coo_matrix((np.ones(close.shape[1]), close), (len(roads),) * 2)
    street_of = scipy.sparse.csgraph.connected_components(links, directed=False)[1].tolist()

    streets: dict[int, list[list[int]]] = defaultdict(list)
    for chain in _chains(_pair_ends(lines)):
        streets[street_of[chain[0] // 2]].append(chain)
    for chains in streets.values():
        chains.sort(key=lambda chain: -round(sum(lengths[end // 2] for end in chain)))
        street_id, reached = roads[chains[0][0] // 2].key, 0.0
        for branch, chain in enumerate(chains):
            for index, against in (divmod(end, 2) for end in chain):
                road, span = roads[index], (reached, reached := reached + lengths[index])
                road.street_id, road.branch = street_id, branch
                road.start_m, road.end_m = span[::-1] if against else span
    return roads


def street_starts(roads: Sequence[Road]) -> dict[str, StreetStart]:
    """The start of each street, by `street_id`."""
    firsts = [road for road in roads if min(road.start_m, road.end_m) == 0]
    if not firsts:
        return {}
    places = np.array([road.positions[-1 if road.start_m else 0] for road in firsts])
    met: dict[int, set[str]] = defaultdict(set)
    passing = shapely.STRtree(lines_of(roads)).query(boxes_around(places, JUNCTION_METRES), "intersects")
    for place, other in passing.T.tolist():
        if roads[other].name and roads[other].street_id != firsts[place].street_id:
            met[place].add(roads[other].street)
    return {
        road.street_id: StreetStart(longitude, latitude, min(met[index], default=None))
        for index, (road, (longitude, latitude)) in enumerate(zip(firsts, places.tolist(), strict=True))
    }


def _apart_by_name(roads: Sequence[Road], positions: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Flat coordinates in metres, shifted far apart for each name, so that one search finds same-name neighbours."""
    first_of: dict[str, int] = {}
    firsts = np.array([first_of.setdefault(road.street.casefold(), index) for index, road in enumerate(roads)])[owners]
    offsets = (positions - positions[np.searchsorted(owners, firsts)]) * METRES_PER_DEGREE
    east, north = offsets[:, 0] * np.cos(np.radians(positions[:, 1])), offsets[:, 1]
    # Multiples of 1/64 m stay exact after the shift, so ties are decided the same way for every shift.
    return np.round(np.column_stack([east, north]) * 64) / 64 + np.column_stack(np.divmod(firsts, 1024)) * 2.0**27


def _pair_ends(lines: np.ndarray) -> list[int]:
    """For each line end, the end at which the street continues, or -1. Line i has the ends 2i and 2i + 1."""
    ends = np.stack([shapely.get_coordinates(shapely.get_point(lines, end)) for end in (0, -1)], axis=1).reshape(-1, 2)
    inner = [shapely.get_coordinates(shapely.line_interpolate_point(lines, metres)) for metres in (10, -10)]
    outward = ends - np.stack(inner, axis=1).reshape(-1, 2)
    outward /= np.hypot(*outward.T).clip(min=1e-9)[:, None]
    first, second = scipy.spatial.KDTree(ends).query_pairs(GAP_METRES, output_type="ndarray").T
    across = ends[second] - ends[first]
    gap, straightness = np.hypot(*across.T), -(outward[first] * outward[second]).sum(axis=1)
    touching = gap <= JUNCTION_METRES
    ahead = ((outward[first] - outward[second]) * across).sum(axis=1) > -20  # lines may overshoot by 10 m
    fits = np.where(touching, straightness > SHARPEST_CORNER, ahead & (straightness > SHARPEST_ACROSS_GAP))
    order = np.lexsort((second, first, -straightness.round(2), np.where(touching, 0, gap)))
    partners, chains = [-1] * len(ends), scipy.cluster.hierarchy.DisjointSet(range(len(lines)))
    for one, other in np.column_stack([first, second])[order[fits[order]]].tolist():
        if partners[one] < 0 and partners[other] < 0 and chains.merge(one // 2, other // 2):
            partners[one], partners[other] = other, one
    return partners


def _chains(partners: list[int]) -> Iterator[list[int]]:
    """Each chain as the ends by which its lines are entered. Its first line in the file is entered at its start."""
    done: set[int] = set()
    for line in range(len(partners) // 2):
        if line not in done:
            chain = [2 * line]
            while partners[chain[-1]] >= 0:
                chain.append(partners[chain[-1]] ^ 1)
            chain.reverse()
            while partners[chain[-1] ^ 1] >= 0:
                chain.append(partners[chain[-1] ^ 1])
            done.update(end // 2 for end in chain)
            yield chain
