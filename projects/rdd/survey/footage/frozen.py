"""Finds where a track stands still although the picture shows driving."""

import numpy as np

from rdd.survey.footage.movement import MOVING
from rdd.survey.gps.fixes import split
from rdd.survey.gps.track import DRIFT_METRES, Route, Track

STANDING_SPEED = 1
# Of the picture's usual motion when driving. A crossing bus, or moving up in a queue, shows less.
DRIVING_SHARE = 0.3
LEAST_SECONDS = 1.5
# A smoothed track takes this long to come to rest after its fixes froze.
SETTLING_SECONDS = 1.5


def find_frozen_spans(readings: np.ndarray, track: Track) -> list[tuple[float, float]]:
    """`readings` has rows of time, flow and slide."""
    if len(readings) < 2:
        return []
    times, motion = np.maximum.accumulate(readings[:, 0]), np.hypot(readings[:, 1], readings[:, 2])
    usual = np.median(motion[motion > MOVING]) if (motion > MOVING).any() else np.inf
    driving = np.convolve(motion > max(MOVING, DRIVING_SHARE * usual), np.ones(3), "full")[1:-1] >= 2
    speeds = track.usual_speed * np.minimum(motion / usual, 1)
    spans = []
    for route in track.routes if driving.any() else ():
        for start, end in _standstills(route) if route.times[0] < times[-1] and route.times[-1] > times[0] else ():
            part = slice(*np.searchsorted(times, [start, end]))
            for first, last in _drives(times[part], driving[part], speeds[part]):
                # A receiver that never moves again, or never moved at all, is treated as frozen for that whole time.
                never_on, never = end == route.times[-1], (start, end) == (route.times[0], route.times[-1])
                spans.append((start if never else first - SETTLING_SECONDS, end if never_on else last))
                if never_on:
                    break
    return spans


def _standstills(route: Route) -> list[tuple[float, float]]:
    standing = np.diff(route.metres) < STANDING_SPEED * np.diff(route.times)
    return [(route.times[run.start], route.times[run.stop]) for run in split(np.diff(standing)) if standing[run.start]]


def _drives(times: np.ndarray, driving: np.ndarray, speeds: np.ndarray) -> list[tuple[float, float]]:
    """The spans in which the picture shows more driving than GPS drift can explain."""
    runs = [run for run in split(np.diff(driving)) if driving[run.start]] if len(times) else []
    return [
        (times[run][0], times[run][-1])
        for run in runs
        if np.ptp(times[run]) >= LEAST_SECONDS and speeds[run].mean() * np.ptp(times[run]) > DRIFT_METRES
    ]
