"""Where the camera was at each time, and how far it had come."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np

from rdd.survey.gps.fixes import Fixes, split, step_lengths, to_degrees, to_points

GRID_SECONDS = 0.2
SMOOTHING_SECONDS = 1.0
# Slower than this over STANDING_SECONDS is standing, and below a stroll.
STANDING_SPEED = 0.6
STANDING_SECONDS = 8
DRIFT_METRES = 15
# Paces the sampling where there is no GPS. No position or length comes from it.
ASSUMED_SPEED = 15


@dataclass(frozen=True)
class Place:
    """The camera's position, and how far that is along one of a track's routes."""

    longitude: float
    latitude: float
    route: int | None = None
    metres: float = 0

    def metres_to(self, other: "Place") -> float:
        """Along the route, which drift does not lengthen, or else in a straight line."""
        if self.route is not None and self.route == other.route:
            return abs(other.metres - self.metres)
        latitudes, longitudes = np.array([(place.latitude, place.longitude) for place in (self, other)]).T
        return float(step_lengths(to_points(latitudes, longitudes))[0])


@dataclass(frozen=True, eq=False)
class Route:
    """A part of a track without a gap."""

    times: np.ndarray
    points: np.ndarray
    metres: np.ndarray

    def line(self, start: float, end: float) -> np.ndarray:
        """Longitudes and latitudes between two distances, about every 5 m."""
        metres = np.linspace(start, end, 2 + int((end - start) / 5))
        near = slice(max(0, np.searchsorted(self.metres, start) - 1), np.searchsorted(self.metres, end) + 1)
        return to_degrees(_interpolate(metres, self.metres[near], self.points[near]))


class Track:
    """Smooth routes through believable fixes. It knows nothing of the time in a gap or beyond its ends."""

    def __init__(self, fixes: Fixes, max_gap: float) -> None:
        fixes = fixes[fixes.news()]
        runs = split(fixes.jumps() | (np.diff(fixes.times) > max_gap))
        self.routes = [_route(fixes[run]) for run in runs if run.stop - run.start > 1]
        self._starts = [route.times[0] for route in self.routes]
        self._progress = [0.0]
        for route, next_start in zip(self.routes, self._starts[1:], strict=False):
            self._progress.append(
                self._progress[-1] + route.metres[-1] + ASSUMED_SPEED * (next_start - route.times[-1])
            )

    def locate(self, time: float) -> Place | None:
        index = bisect_right(self._starts, time) - 1
        if index < 0 or time > self.routes[index].times[-1]:
            return None
        route = self.routes[index]
        after = int(np.searchsorted(route.times, time))
        near = slice(max(0, after - 1), after + 1)
        longitude, latitude = to_degrees(_interpolate(np.array([time]), route.times[near], route.points[near]))[0]
        return Place(float(longitude), float(latitude), index, float(np.interp(time, route.times, route.metres)))

    def progress(self, time: float) -> float:
        """Metres driven up to a time, from an arbitrary zero, at ASSUMED_SPEED where there is no GPS."""
        if not self.routes:
            return ASSUMED_SPEED * time
        index = max(0, bisect_right(self._starts, time) - 1)
        route = self.routes[index]
        outside = time - min(max(time, route.times[0]), route.times[-1])
        return float(self._progress[index] + np.interp(time, route.times, route.metres) + ASSUMED_SPEED * outside)

    def seconds_covered(self, start: float, end: float) -> float:
        return sum(max(0, min(end, route.times[-1]) - max(start, route.times[0])) for route in self.routes)


def _interpolate(at: np.ndarray, knots: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(at, knots, axis) for axis in points.T])


def _route(fixes: Fixes) -> Route:
    times = np.linspace(fixes.times[0], fixes.times[-1], 2 + int(np.ptp(fixes.times) / GRID_SECONDS))
    points = _smooth(_interpolate(times, fixes.times, fixes.points))
    counted = np.ones(len(times) - 1, bool)
    for stop in _stops(times, points):
        # Only a crawl that leaves the reach of drift is progress.
        knots = [stop.start]
        for index in range(stop.start, stop.stop):
            if np.linalg.norm(points[index] - points[knots[-1]]) > DRIFT_METRES:
                knots.append(index)
        counted[knots[-1] : stop.stop - 1] = False
        knots.append(stop.stop - 1)
        points[stop] = _interpolate(times[stop], times[knots], points[knots])
    return Route(times, points, np.r_[0, (step_lengths(points) * counted).cumsum()])


def _smooth(points: np.ndarray) -> np.ndarray:
    reach = round(3 * SMOOTHING_SECONDS / GRID_SECONDS)
    weights = np.exp(-0.5 * np.linspace(-3, 3, 2 * reach + 1) ** 2)
    # An odd reflection carries the speed past the ends, so that they are not pulled inward.
    padded = np.pad(points, ((reach, reach), (0, 0)), mode="reflect", reflect_type="odd")
    return np.column_stack([np.convolve(axis, weights / weights.sum(), mode="valid") for axis in padded.T])


def _stops(times: np.ndarray, points: np.ndarray) -> list[slice]:
    indices, reach = np.arange(len(times)), round(STANDING_SECONDS / 2 / GRID_SECONDS)
    before, after = (indices - reach).clip(min=0), (indices + reach).clip(max=len(times) - 1)
    slow = np.linalg.norm(points[after] - points[before], axis=1) < STANDING_SPEED * (times[after] - times[before])
    if not slow.any():
        return []
    # Drift has spurts, which lead nowhere.
    for run in split(np.diff(slow)):
        slow[run] |= np.linalg.norm(np.ptp(points[run], axis=0)) < DRIFT_METRES
    return [run for run in split(np.diff(slow)) if slow[run.start]]
