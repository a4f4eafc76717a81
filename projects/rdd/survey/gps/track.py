"""Where the camera was at each time, and how far it had come."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rdd.survey.gps.fixes import Fixes, split, step_lengths, to_degrees, to_points
from rdd.survey.gps.log import Row

GRID_SECONDS = 0.2
SMOOTHING_SECONDS = 1.0
# A speed below this, in m/s and over STANDING_SECONDS, counts as standing. It is slower than a walk.
STANDING_SPEED = 0.6
STANDING_SECONDS = 8
DRIFT_METRES = 15
# The speed in m/s by which frames are sampled without GPS. No position or length is computed from it.
ASSUMED_SPEED = 15
HEADING_METRES = 10


@dataclass(frozen=True)
class Place:
    """The camera's position, and how far that is along one of a track's routes."""

    longitude: float
    latitude: float
    route: int | None = None
    metres: float = 0

    def metres_to(self, other: "Place") -> float:
        """The distance along the route, which excludes GPS drift. Between two routes, it is the straight distance."""
        if self.route is not None and self.route == other.route:
            return abs(other.metres - self.metres)
        return self.straight_to(other)

    def straight_to(self, other: "Place") -> float:
        latitudes, longitudes = np.array([(place.latitude, place.longitude) for place in (self, other)]).T
        return float(step_lengths(to_points(latitudes, longitudes))[0])


@dataclass(frozen=True, eq=False)
class Route:
    """A part of a track without a gap."""

    times: np.ndarray
    points: np.ndarray
    metres: np.ndarray

    def at(self, metres: np.ndarray) -> np.ndarray:
        return _interpolate(metres, self.metres, self.points)

    def heading(self, metres: np.ndarray | float) -> np.ndarray:
        """Unit vectors in the direction of travel, over enough road that GPS noise does not turn them."""
        middle = np.atleast_1d(metres).clip(0, self.metres[-1])
        chords = self.at(middle + HEADING_METRES) - self.at(middle - HEADING_METRES)
        units = chords / np.linalg.norm(chords, axis=1, keepdims=True).clip(min=1e-9)
        return units.reshape(*np.shape(metres), 3)

    def line(self, start: float, end: float, step: float = 5) -> np.ndarray:
        """Longitudes and latitudes between two distances, about a `step` apart."""
        metres = np.linspace(start, end, 2 + int((end - start) / step))
        near = slice(max(0, np.searchsorted(self.metres, start) - 1), np.searchsorted(self.metres, end) + 1)
        return to_degrees(_interpolate(metres, self.metres[near], self.points[near]))

    def part(self, start: float, end: float) -> "Route":
        """The road between two distances, measured from the first."""
        inside = slice(np.searchsorted(self.metres, start, "right"), np.searchsorted(self.metres, end))
        metres = np.r_[start, self.metres[inside], end]
        times = np.interp(metres, self.metres, self.times)
        return Route(times, _interpolate(metres, self.metres, self.points), metres - start)


class Track:
    """Smooth routes through good fixes. It has no position for a time in a gap or beyond its ends.

    A long step across a bend is a gap too, unless `cut_corners` is set.
    """

    def __init__(self, fixes: Fixes, max_gap: float, cut_corners: bool = False) -> None:
        fixes = fixes[fixes.is_new_fix()]
        runs = split(fixes.jumps() | (np.diff(fixes.times) > max_gap) | (not cut_corners and fixes.bends()))
        self.routes = [_route(fixes[run]) for run in runs if run.stop - run.start > 1]
        self._starts = [route.times[0] for route in self.routes]
        self._progress = [0.0]
        for route, next_start in zip(self.routes, self._starts[1:], strict=False):
            self._progress.append(
                self._progress[-1] + route.metres[-1] + ASSUMED_SPEED * (next_start - route.times[-1])
            )

    def covers(self, time: float) -> bool:
        index = bisect_right(self._starts, time) - 1
        return index >= 0 and time <= self.routes[index].times[-1]

    def locate(self, time: float) -> Place | None:
        if not self.covers(time):
            return None
        index = bisect_right(self._starts, time) - 1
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

    @cached_property
    def usual_speed(self) -> float:
        """The median speed while moving, in m/s."""
        speeds = np.concatenate([[], *(np.diff(route.metres) / np.diff(route.times) for route in self.routes)])
        moving = speeds[speeds > STANDING_SPEED]
        return float(np.median(moving)) if len(moving) else ASSUMED_SPEED

    def distance_from(self, others: Sequence[tuple[float, Place | None]]) -> float | None:
        """The median distance of timed places from this track, or None if it has no position at their times."""
        pairs = [(here, there) for time, there in others if there and (here := self.locate(time))]
        return float(np.median([here.straight_to(there) for here, there in pairs])) if pairs else None

    def waypoints(self) -> list[tuple[float, Place | None]]:
        """Some timed places, by which to compare it with another track."""
        times = np.concatenate([[], *(route.times for route in self.routes)])
        return [(time, self.locate(time)) for time in times[:: 1 + len(times) // 200].tolist()]

    def seconds_covered(self, start: float, end: float) -> float:
        return sum(max(0, min(end, route.times[-1]) - max(start, route.times[0])) for route in self.routes)


def clean_track(rows: Sequence[Row], max_gap: float) -> tuple[Track, list[str]]:
    """The track through the valid rows, and a note on the others."""
    fixes = Fixes.from_rows(rows)
    fixes = fixes[fixes.inlier_mask()]
    dropped = len(rows) - len(fixes)
    notes = (
        [f"{dropped} of {len(rows)} GPS fixes were dropped, because they were empty, stale or jumped."]
        if dropped
        else []
    )
    return Track(fixes, max_gap), notes


def _interpolate(at: np.ndarray, knots: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(at, knots, axis) for axis in points.T])


def _route(fixes: Fixes) -> Route:
    times = np.linspace(fixes.times[0], fixes.times[-1], 2 + int(np.ptp(fixes.times) / GRID_SECONDS))
    points = smooth(_interpolate(times, fixes.times, fixes.points))
    counted = np.ones(len(times) - 1, bool)
    for stop in _stops(times, points):
        # Slow movement counts only once it has gone further than drift could.
        knots, steady = [stop.start], _steadied(points[stop])
        for index in range(stop.start, stop.stop):
            if np.linalg.norm(steady[index - stop.start] - steady[knots[-1] - stop.start]) > DRIFT_METRES:
                knots.append(index)
        counted[knots[-1] : stop.stop - 1] = False
        if len(knots) == 1:
            _hold_still(times, points, stop)
        else:
            knots.append(stop.stop - 1)
            points[stop] = _interpolate(times[stop], times[knots], points[knots])
    return Route(times, points, np.r_[0, (step_lengths(points) * counted).cumsum()])


def _hold_still(times: np.ndarray, points: np.ndarray, stop: slice) -> None:
    """Puts a stop at its mean position, and straightens the jitter just before and after it."""
    centre = points[stop].mean(axis=0)
    scatter = 1.2 * np.linalg.norm(points[stop] - centre, axis=1).max()
    reach = round(2 * STANDING_SECONDS / GRID_SECONDS)
    first, last = stop.start, stop.stop - 1
    while first > max(0, stop.start - reach) and np.linalg.norm(points[first] - centre) <= scatter:
        first -= 1
    while last < min(len(times) - 1, stop.stop + reach) and np.linalg.norm(points[last] - centre) <= scatter:
        last += 1
    points[stop] = centre
    knots = sorted({first, stop.start, stop.stop - 1, last})
    points[first : last + 1] = _interpolate(times[first : last + 1], times[knots], points[knots])


def smooth(points: np.ndarray) -> np.ndarray:
    """Gaussian smoothing of rows that are GRID_SECONDS apart."""
    reach = round(3 * SMOOTHING_SECONDS / GRID_SECONDS)
    weights = np.exp(-0.5 * np.linspace(-3, 3, 2 * reach + 1) ** 2)
    # An odd reflection carries the speed past the ends, so that they are not pulled inward.
    padded = np.pad(points, ((reach, reach), (0, 0)), mode="reflect", reflect_type="odd")
    return np.column_stack([np.convolve(axis, weights / weights.sum(), mode="valid") for axis in padded.T])


def _steadied(points: np.ndarray) -> np.ndarray:
    """The mean of the points within STANDING_SECONDS, in which jitter cancels out."""
    before, after = _windows(len(points))
    sums = np.vstack([np.zeros(3), (points - points[0]).cumsum(axis=0)])
    return points[0] + (sums[after + 1] - sums[before]) / (after + 1 - before)[:, None]


def _windows(count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and last index of the STANDING_SECONDS around each."""
    indices, reach = np.arange(count), round(STANDING_SECONDS / 2 / GRID_SECONDS)
    return (indices - reach).clip(min=0), (indices + reach).clip(max=count - 1)


def _stops(times: np.ndarray, points: np.ndarray) -> list[slice]:
    before, after = _windows(len(times))
    slow = np.linalg.norm(points[after] - points[before], axis=1) < STANDING_SPEED * (times[after] - times[before])
    if not slow.any():
        return []
    # Drift can be fast for a moment. It is still a stop if it stays within DRIFT_METRES.
    steady = _steadied(points)
    for run in split(np.diff(slow)):
        between_stops = run.start > 0 and run.stop < len(slow)
        slow[run] |= np.linalg.norm(np.ptp((steady if between_stops else points)[run], axis=0)) < DRIFT_METRES
    return [run for run in split(np.diff(slow)) if slow[run.start]]
