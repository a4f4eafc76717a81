"""Puts stops into a short driving order: nearest neighbour first, then 2-opt."""

from collections.abc import Hashable, Sequence
from itertools import pairwise

import numpy as np

from rdd.survey.analysis.defects import Defect
from rdd.survey.gps.fixes import to_points

# The distance between two streets is taken as the straight line times this.
DETOUR = 1.4
# A longer list is many weeks' work, so 2-opt is skipped to save time.
MOST_IMPROVED = 2000


def points_of(defects: Sequence[Defect]) -> np.ndarray:
    longitudes, latitudes = np.reshape([defect.position or [] for defect in defects], (-1, 2)).T
    return to_points(latitudes, longitudes)


def line_of(defect: Defect) -> Hashable:
    """A key for the line along which a defect's metres are counted."""
    return (defect.road.street_id, defect.road.branch) if defect.road else defect.place[0] if defect.place else defect


def driving_order(defects: Sequence[Defect]) -> list[Defect]:
    """The defects in a short driving order. Those without a position come last."""
    placed, rest = [each for each in defects if each.position], [each for each in defects if not each.position]
    if len(placed) < 2:
        return placed + rest
    distances = Distances(placed)
    path = _by_nearest(distances)
    while len(path) <= MOST_IMPROVED and _uncross(path, distances):
        pass
    ordered = [placed[index] for index in path]
    # Follow the survey's direction, so that sides and pictures match what the crew sees.
    places = pairwise(defect.place for defect in ordered if defect.place)
    onward = sum(np.sign(after[1] - before[1]) for before, after in places if before[0] is after[0])
    return ordered[:: -1 if onward < 0 else 1] + rest


class Distances:
    """Distances between defects: exact along one street, bends included, and estimated between streets."""

    def __init__(self, defects: Sequence[Defect]) -> None:
        numbers: dict[Hashable, int] = {}
        self.points = points_of(defects)
        self._lines = np.array([numbers.setdefault(line_of(defect), len(numbers)) for defect in defects])
        self._metres = np.array(
            [each.chainage or (each.place[1] if each.place and not each.road else 0) for each in defects]
        )

    def __call__(self, first: np.ndarray | int, second: np.ndarray | int) -> np.ndarray:
        across = DETOUR * np.linalg.norm(self.points[first] - self.points[second], axis=-1)
        along = np.abs(self._metres[first] - self._metres[second])
        return np.where(self._lines[first] == self._lines[second], along, across)


def _by_nearest(distances: Distances) -> np.ndarray:
    """A nearest-neighbour path that starts from an outlying stop."""
    path = np.arange(len(distances.points))
    nearest = int(distances(0, path).argmax())
    for index in range(len(path)):
        path[[index, nearest]] = path[[nearest, index]]
        if index + 1 < len(path):
            nearest = index + 1 + int(distances(path[index], path[index + 1 :]).argmin())
    return path


def _uncross(path: np.ndarray, distances: Distances) -> bool:
    """Reverses parts of the path where that shortens it, and says whether it did. Both of its ends are free."""
    improved, steps = False, distances(path[:-1], path[1:])
    for first in range(len(path) - 1):
        gains = np.r_[steps[first + 1 :] - distances(path[first], path[first + 2 :]), 0]
        if first:
            gains += steps[first - 1] - distances(path[first - 1], path[first + 1 :])
        if gains.max() > 0.01:
            part = slice(first, first + 2 + int(gains.argmax()))
            path[part] = path[part][::-1]
            improved, steps = True, distances(path[:-1], path[1:])
    return improved
