"""The network on a flat map, in metres."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import shapely
from pyproj import Proj

from rdd.survey.roads.findings import Findings, Road

# The network that a survey keeps, and that its report shows.
SURROUNDINGS_METRES = 1000


class Plan:
    """`centre` is a longitude and latitude in the region."""

    def __init__(self, roads: Sequence[Road], centre: Sequence[float]) -> None:
        self.roads = roads
        self._projection = Proj(proj="stere", lon_0=centre[0], lat_0=centre[1], ellps="WGS84")
        owners = np.repeat(np.arange(len(roads)), [len(road.positions) for road in roads])
        self.lines = shapely.linestrings(self.flat(np.vstack([road.positions for road in roads])), indices=owners)

    @cached_property
    def tree(self) -> shapely.STRtree:
        return shapely.STRtree(self.lines)

    def flat(self, positions: np.ndarray) -> np.ndarray:
        return np.column_stack(self._projection(*positions.T.tolist()))

    def near(self, positions: np.ndarray, metres: float) -> np.ndarray:
        """The indices of all roads within a distance of any of the positions, and of some a little further."""
        cells = np.unique((self.flat(positions) / metres).round(), axis=0) * metres
        return np.unique(self.tree.query(shapely.points(cells), "dwithin", 1.71 * metres)[1])

    def nearest(self, position: Sequence[float], metres: float) -> tuple[Road, float] | None:
        """The road within a distance, and the share of its length at which the position lies."""
        (point,) = shapely.points(self.flat(np.array([position])))
        for index in self.tree.query_nearest(point, max_distance=metres, all_matches=False):
            return self.roads[index], shapely.line_locate_point(self.lines[index], point, normalized=True)
        return None


def surroundings(roads: Sequence[Road], findings: Findings) -> list[Road]:
    drives = findings.drives + (findings.earlier.drives if findings.earlier else [])
    positions = [route.positions[::10] for drive in drives for route in drive.routes]
    positions += [np.array([find.camera]) for drive in drives for find in drive.finds if find.camera]
    if not positions:
        return []
    return [roads[index] for index in Plan(roads, positions[0][0]).near(np.vstack(positions), SURROUNDINGS_METRES)]
