"""Ratings by hand. Each belongs to a line on the ground, so it survives new cuts, merges and road files."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import scipy  # which loads each part, slowly, at its first use

from rdd.survey.analysis.layout import SAME_DIRECTION, SAME_ROAD_METRES, DirectedRoad
from rdd.survey.analysis.stretches import Stretch, Stretches
from rdd.survey.gps.fixes import step_lengths, to_points
from rdd.survey.gps.track import Route
from rdd.survey.records import Correction, Field

STEP_METRES = 5
NEIGHBOURS = 32
LINE = re.compile(r"\s*LINESTRING\s*\((.*)\)\s*", re.IGNORECASE)


def write_line(positions: np.ndarray) -> str:
    """As WKT, with a point about every 20 m."""
    kept = [*positions[:-1:4].tolist(), positions[-1].tolist()]
    return f"LINESTRING ({', '.join(f'{longitude:.6f} {latitude:.6f}' for longitude, latitude in kept)})"


def read_line(text: str) -> Route:
    """Reads a WKT line. Raises ValueError unless it has valid longitudes and latitudes, and is under 100 km long."""
    points = (point.split() for point in match[1].split(",")) if (match := LINE.fullmatch(text)) else ()
    longitudes, latitudes = np.array(list(points), float).T
    if not ((np.abs(longitudes) <= 180) & (np.abs(latitudes) <= 90)).all():
        raise ValueError(text)
    corners = to_points(latitudes, longitudes)
    metres = np.r_[0, step_lengths(corners).cumsum()]
    if not 0 < metres[-1] < 100_000:
        raise ValueError(text)
    return Route(metres, corners, metres)


class HandRatings:
    """Finds the stretches that a rated line covers for about half their length or more, in the same direction."""

    def __init__(self, stretches: Stretches) -> None:
        self._stretches = stretches
        self._ways: list[DirectedRoad] = []

    def apply(self, corrections: Iterable[Correction]) -> list[Stretch]:
        """Gives stretches their latest rating, and returns those affected. The caller must rate them again."""
        reached = []
        for correction in (each for each in corrections if each.field is Field.RATING):
            for stretch in self.along(read_line(correction.target)):
                stretch.rating = max(stretch.rating or correction, correction)
                reached.append(stretch)
        return reached

    def along(self, line: Route) -> Sequence[Stretch]:
        if not (self._ways or self._index()):
            return []
        metres, hits = _steps(line), Counter[Stretch | None]()
        distances, nearest = self._tree.query(line.at(metres), NEIGHBOURS, distance_upper_bound=SAME_ROAD_METRES)
        for heading, is_found, rows in zip(line.heading(metres), np.isfinite(distances), nearest, strict=True):
            near = self._rows[rows[is_found]]
            for way, along in near[near[:, 2:] @ heading > SAME_DIRECTION][:1, :2].tolist():
                hits[self._stretches.covering(self._ways[int(way)], along)] += 1
        step = line.metres[-1] / len(metres)
        return [each for each, count in hits.items() if each and count * step >= 0.45 * (each.end - each.start)]

    def _index(self) -> bool:
        """Builds the spatial index on first use, since most surveys have no rating. False if there is no stretch."""
        stretches = self._stretches.all
        self._ways = list(dict.fromkeys(stretch.way for stretch in stretches))
        numbers, points, rows = {way: index for index, way in enumerate(self._ways)}, [], []
        middles: dict[DirectedRoad, list[float]] = {way: [] for way in self._ways}
        for stretch in stretches:
            count = 1 + int((length := stretch.end - stretch.start) / STEP_METRES)
            middles[stretch.way] += (stretch.start + (index + 0.5) * length / count for index in range(count))
        for way, alongs in middles.items():
            points.append(way.line.at(np.array(alongs)))
            rows.append(np.column_stack([[numbers[way]] * len(alongs), alongs, way.line.heading(np.array(alongs))]))
        if points:
            self._tree, self._rows = scipy.spatial.KDTree(np.vstack(points)), np.vstack(rows)
        return bool(points)


def _steps(line: Route) -> np.ndarray:
    count = 1 + int(line.metres[-1] / STEP_METRES)
    return (np.arange(count) + 0.5) * line.metres[-1] / count
