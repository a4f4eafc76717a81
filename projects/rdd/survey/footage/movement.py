"""Measures the motion of the whole picture, which shows driving without relying on GPS or a clock."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

import cv2
import numpy as np

GREY_SIDE = 640
READING_SECONDS = 0.2
# The least time between a reading's two frames: enough to see walking, yet short enough at driving speed.
LEAST_SECONDS, MOST_SECONDS = 0.03, 0.25
# Finding a clock's error needs a reading at least this often.
SPARSE_READING_SECONDS = 1.0
FLOW_SIDE = 320
GRID = (14, 8)
LEAST_POINTS = 8
# The share of points that must move. Sky and bonnet never move, and at a red light other traffic does.
MOVING_SHARE = 0.3
# The least motion that counts, in picture long sides per second. An idling engine shakes the picture less.
MOVING = 0.05
STILL_PIXELS = 1


class MotionReading(NamedTuple):
    """In picture long sides per second: `slide` is the sideways motion, as in a turn, and `flow` is the rest."""

    video_time: float
    flow: float
    slide: float

    @property
    def motion(self) -> float:
        return float(np.hypot(self.flow, self.slide))


def is_moving(readings: list[MotionReading], video_time: float) -> bool:
    """Whether the latest reading before this time shows motion."""
    index = bisect_right(readings, video_time, key=lambda reading: reading.video_time)
    return bool(index) and readings[index - 1].motion > MOVING


def same_view(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether two grey pictures, however long apart, were surely taken from one spot."""
    shifts = _shifts(_small(before), _small(after))
    return shifts is not None and bool(np.nanquantile(np.hypot(*shifts.T), 1 - MOVING_SHARE) < STILL_PIXELS)


def reading_times(times: Sequence[float], every: float = READING_SECONDS, origin: float = 0) -> set[float]:
    """Of the frames at `times`, those that make a reading `every` so many seconds, counted from `origin`."""
    return reading_pairs(times, {int((time - origin) / every + 1e-6): time for time in reversed(times)}.values())


def reading_pairs(times: Sequence[float], firsts: Collection[float]) -> set[float]:
    """The frames at `firsts`, each with the one of `times` that completes its reading."""
    partners = (bisect_left(times, time + LEAST_SECONDS) for time in firsts)
    return {*firsts, *(times[index] for index in partners if index < len(times))}


class MovementMeter:
    """Is shown a clip's frames in order, and adds to its `readings` where those end."""

    def __init__(self, readings: list[MotionReading], frame_rate: float | None, sparse: bool) -> None:
        """With `sparse`, most frames are not shown to it, and a long gap between two is no reading."""
        self._readings = readings
        self._longest = max(MOST_SECONDS, 1.5 / (frame_rate or 1)) if sparse else np.inf
        self._slot = int(readings[-1].video_time / READING_SECONDS) if readings else -1
        self._first: tuple[float, np.ndarray] | None = None

    def watch(self, video_time: float, grey: Callable[[], np.ndarray]) -> None:
        if self._first and video_time - self._first[0] > self._longest:
            self._first = None
        if self._first and video_time - self._first[0] >= LEAST_SECONDS:
            (earlier, before), self._first = self._first, None
            after = _small(grey())
            if (shifts := _shifts(before, after)) is not None:
                speeds = shifts[~np.isnan(shifts[..., 0])] / (video_time - earlier) / max(before.shape)
                slide = np.median(speeds[:, 0])
                flow = np.quantile(np.hypot(speeds[:, 0] - slide, speeds[:, 1]), 1 - MOVING_SHARE)
                values = [(earlier + video_time) / 2, flow, slide]
                self._readings.append(MotionReading(*np.round(values, 3).tolist()))
        if not self._first and (slot := int(video_time / READING_SECONDS + 1e-6)) > self._slot:
            self._slot, self._first = slot, (video_time, _small(grey()))


def _small(grey: np.ndarray) -> np.ndarray:
    return cv2.pyrDown(grey) if max(grey.shape) > 1.5 * FLOW_SIDE else grey


def _shifts(before: np.ndarray, after: np.ndarray) -> np.ndarray | None:
    """The optical flow at the points of a grid, by row and column. Points without texture get NaN."""
    if before.shape != after.shape:
        return None
    axes = ((np.arange(count) + 0.5) * side / count for count, side in zip(GRID, before.shape[::-1], strict=True))
    start = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2).astype(np.float32)
    end, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, start, None, winSize=(15, 15), maxLevel=3, criteria=(cv2.TERM_CRITERIA_COUNT, 6, 0)
    )
    shifts = np.where(found > 0, end - start, np.nan).reshape(*GRID[::-1], 2)
    return shifts if found.sum() >= LEAST_POINTS else None
