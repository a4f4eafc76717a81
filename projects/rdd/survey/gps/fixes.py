"""GPS fixes as a receiver gave them, and the tests for wrong ones."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pyproj import Transformer

NOISE_METRES = 15
MAX_SPEED = 70  # m/s
MAX_ACCELERATION = 6  # m/s²
# Wrong fixes come alone or in bursts. The shortest go first, which joins the good runs between them.
BURST_SECONDS = (0, 1, 3, 8)
# Some cameras write each fix several times, until the receiver has a new one.
REPEAT_SECONDS = 2
# Two fixes this close in time are always joined by a straight line.
SHORT_STEP_SECONDS = 3
# The same, for two fixes without neighbours that show the heading.
LONE_STEP_SECONDS = 10
MAX_SIDEWAYS_METRES = 7
MAX_LENGTHWAYS_METRES = 15  # speed changes gradually, which halves the error at least


@cache
def _geocentric() -> Transformer:
    return Transformer.from_pipeline("+proj=cart +ellps=WGS84")


def to_points(latitudes: np.ndarray, longitudes: np.ndarray) -> np.ndarray:
    """Earth-centred metres, (N, 3): plain geometry holds for them anywhere, the poles and the date line included."""
    return np.column_stack(_geocentric().transform(longitudes.tolist(), latitudes.tolist(), [0.0] * len(latitudes)))


def to_degrees(points: np.ndarray) -> np.ndarray:
    """Longitude and latitude, (N, 2), to about a centimetre."""
    x, y, z = points.T.tolist()
    return np.column_stack(_geocentric().transform(x, y, z, direction="INVERSE")[:2]).round(7)


def step_lengths(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(points, axis=0), axis=1)


def is_position(latitude: float, longitude: float) -> bool:
    """Receivers without a fix write 0/0."""
    return abs(latitude) <= 90 and abs(longitude) <= 180 and max(abs(latitude), abs(longitude)) > 1e-4


@dataclass(frozen=True, eq=False)
class Fixes:
    """Earth-centred points in order of time."""

    times: np.ndarray
    points: np.ndarray

    @classmethod
    def from_rows(cls, rows: Iterable[tuple[float, float, float]]) -> Self:
        """Fixes from rows of (time, latitude, longitude). Invalid positions are left out."""
        table = np.array([row for row in rows if is_position(row[1], row[2])], float).reshape(-1, 3)
        table = table[np.argsort(table[:, 0], kind="stable")]
        return cls(table[:, 0], to_points(table[:, 1], table[:, 2]))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.times[rows], self.points[rows])

    def is_new_fix(self) -> np.ndarray:
        """Marks the fixes that are not just repeats of the one before. A position that is held for long is a stop."""
        if not len(self):
            return np.zeros(0, bool)
        moved = np.r_[True, step_lengths(self.points) > 0]
        held = self.times[np.r_[moved[1:], True]] - self.times[moved]
        return (moved | (held >= REPEAT_SECONDS)[moved.cumsum() - 1]) & np.r_[True, np.diff(self.times) > 0]

    def jumps(self) -> np.ndarray:
        """Marks each step that no vehicle makes: too fast, or too unlike the steps around it."""
        if len(self) < 2:
            return np.zeros(0, bool)
        seconds, steps = np.diff(self.times), np.diff(self.points, axis=0)
        velocities = np.pad(steps / seconds[:, None], ((3, 3), (0, 0)), mode="reflect")
        usual = np.median(sliding_window_view(velocities, 7, axis=0), axis=-1)
        surprise = np.linalg.norm(steps - usual * seconds[:, None], axis=1)
        # Between tall buildings every fix jitters, and a jump has to stand out from that.
        jitter = np.median(sliding_window_view(np.pad(surprise, 10, mode="reflect"), 21), axis=-1)
        noise = NOISE_METRES + np.minimum(3 * jitter, 1.5 * NOISE_METRES)
        too_fast = step_lengths(self.points) > noise + MAX_SPEED * seconds
        unlike = surprise > noise + MAX_ACCELERATION * seconds**2 / 2
        return too_fast | (unlike & (np.linalg.norm(usual, axis=1) < MAX_SPEED))

    def bends(self) -> np.ndarray:
        """Marks each long step in which the vehicle may have turned or stopped, far from the straight line."""
        seconds = np.diff(self.times)
        marked, steps = np.zeros(len(seconds), bool), np.flatnonzero(seconds > SHORT_STEP_SECONDS)
        earlier = (np.searchsorted(self.times, self.times[steps] - SHORT_STEP_SECONDS, "right") - 1).clip(min=0)
        later = np.searchsorted(self.times, self.times[steps + 1] + SHORT_STEP_SECONDS).clip(max=len(self) - 1)
        for step, first, last in np.column_stack([steps, earlier, later]).tolist():
            velocity = self._velocity(step, step + 1)
            changes = [self._velocity(a, b) - velocity for a, b in ((first, step), (step + 1, last)) if a < b]
            if not changes:
                marked[step] = seconds[step] > LONE_STEP_SECONDS
                continue
            heading = velocity / max(np.linalg.norm(velocity), 1e-9)
            along = np.abs(np.dot(changes, heading))
            across = np.linalg.norm(np.cross(changes, heading), axis=1)
            # How far a single corner, or a single change of speed, takes the vehicle from the line.
            sideways, lengthways = (seconds[step] * d[0] * d[-1] / (d[0] + d[-1] + 1e-9) for d in (across, along))
            marked[step] = sideways > MAX_SIDEWAYS_METRES or lengthways > MAX_LENGTHWAYS_METRES
        return marked

    def _velocity(self, first: int, last: int) -> np.ndarray:
        return (self.points[last] - self.points[first]) / (self.times[last] - self.times[first])

    def inlier_mask(self) -> np.ndarray:
        """Marks the fixes that are neither jumps nor stale."""
        is_new = self.is_new_fix()
        kept = np.flatnonzero(is_new)
        for seconds in BURST_SECONDS:
            kept = kept[~self[kept]._bursts(seconds)]
        kept = kept[~self[kept]._stale()]
        # A repeated fix is kept or dropped with its original.
        return np.isin(np.flatnonzero(is_new), kept)[is_new.cumsum() - 1]

    def _bursts(self, seconds: float) -> np.ndarray:
        """Marks the runs of at most this duration with a jump on either side."""
        marked = np.zeros(len(self), bool)
        for run in split(self.jumps())[1:-1]:
            marked[run] = np.ptp(self.times[run]) <= seconds
        return marked

    def _stale(self) -> np.ndarray:
        """Marks what a receiver reports while it has no lock: an old position, up to a jump to the true one."""
        marked, runs = np.zeros(len(self), bool), split(self.jumps())
        if len(runs) == 1:
            return marked
        extents = [np.linalg.norm(np.ptp(self.points[run], axis=0)) for run in runs]
        drive = max(range(len(runs)), key=lambda index: (extents[index], runs[index].stop - runs[index].start))
        for index, run in enumerate(runs):
            if index != drive and (extents[index] < 2 * NOISE_METRES or np.ptp(self.times[run]) <= BURST_SECONDS[-1]):
                marked[run] = True
            elif run.stop < len(self):
                moves = np.flatnonzero(step_lengths(self.points[run]) > 0)
                marked[run.start + (moves[-1] + 2 if len(moves) else 1) : run.stop] = True
        return marked


def split(breaks: np.ndarray | list[bool]) -> list[slice]:
    """The runs of N items, given which of the N - 1 steps between them are breaks."""
    return [slice(*ends) for ends in pairwise([0, *(np.flatnonzero(breaks) + 1).tolist(), len(breaks) + 1])]
