"""Roads and places as shapes: in degrees to look them up, and on a flat map to measure them."""

from collections.abc import Sequence

import numpy as np
import shapely

from rdd.survey.gps.fixes import to_points
from rdd.survey.network.road import Road

METRES_PER_DEGREE = 111_000
# Owners' lines do not always meet exactly.
JUNCTION_METRES = 1.5


def vertices(roads: Sequence[Road]) -> tuple[np.ndarray, np.ndarray]:
    """All positions, and for each the index of its road."""
    owners = np.repeat(np.arange(len(roads)), [len(road.positions) for road in roads])
    return np.concatenate([road.positions for road in roads]), owners


def lines_of(roads: Sequence[Road]) -> np.ndarray:
    """The roads as lines, in degrees."""
    positions, owners = vertices(roads)
    return shapely.linestrings(positions, indices=owners)


def boxes_around(positions: np.ndarray, metres: float) -> np.ndarray:
    """For each position, a box in degrees that holds everything within `metres` of it."""
    narrowing = np.cos(np.radians(positions[:, 1])).clip(min=0.01)
    reach = metres / METRES_PER_DEGREE * np.column_stack([1 / narrowing, np.ones(len(positions))])
    return shapely.box(*(positions - reach).T, *(positions + reach).T)


class FlatMap:
    """Metres east and north on the plane that touches the earth at an earth-centred point."""

    def __init__(self, centre: np.ndarray) -> None:
        east = np.cross([0, 0, 1], centre)
        axes = np.array([east, np.cross(centre, east)])
        self._centre, self._axes = centre, (axes / np.linalg.norm(axes, axis=1, keepdims=True)).T

    def of_points(self, points: np.ndarray) -> np.ndarray:
        return (points - self._centre) @ self._axes

    def of_positions(self, positions: np.ndarray) -> np.ndarray:
        return self.of_points(to_points(positions[:, 1], positions[:, 0]))
