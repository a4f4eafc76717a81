"""Which video frames are due for the detector, and which are therefore worth decoding."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, pairwise
from math import ceil

import numpy as np

from rdd.io.video import Frame, Group
from rdd.survey.footage.clips import JOIN_SECONDS
from rdd.survey.footage.movement import (
    GREY_SIDE,
    SPARSE_READING_SECONDS,
    is_moving,
    reading_pairs,
    reading_times,
    same_view,
)
from rdd.survey.footage.recordings import Recording
from rdd.survey.footage.syncing import has_clock_to_find
from rdd.survey.gps.track import STANDING_SPEED

# Frames' times are stored to the millisecond.
TIME_SLACK = 0.001
# The greatest distance between decoded frames, at which flow follows the road as well as through all of them.
STEP_METRES = 1.0
STEP_SECONDS = 0.14
# Key frames may lie this many times the spacing apart before a frame between them is decoded.
KEY_FRAME_SLACK = 1.25
RARE_READING_SECONDS = 5


@dataclass(frozen=True)
class Moment:
    """A frame's place in the drive. It has a `frame` and its `grey` only if it was decoded.

    `looks` counts the file's frames up to here that an earlier scan saw. `stationary` is true if GPS shows the
    vehicle standing.
    """

    file: int
    video_time: float
    time: float
    progress: float
    stationary: bool
    looks: int
    seen: bool
    frame: Frame | None = None
    grey: Callable[[], np.ndarray] | None = None


class FrameScheduler:
    """Takes a recording's frames in order. `choose` forecasts what `follow` will find due, before it is decoded."""

    def __init__(self, recording: Recording, spacing: float, seen: Mapping[int, Sequence[float]]) -> None:
        self._recording, self._spacing, self._seen = recording, spacing, seen
        self._file = self._earlier_looks = 0
        self._offered: deque[float] = deque()
        self._last: Moment | None = None
        self._sampled: Moment | None = None

    def begin_clip(self, file: int, video_time: float) -> None:
        self._file, self._earlier_looks = file, bisect_right(self._seen.get(file, ()), video_time - TIME_SLACK)
        self._offered.clear()

    def reach(self, frame: Frame, grey: Callable[[], np.ndarray]) -> Iterator[Moment]:
        """The moments of the frames that were passed over, and then that of this one."""
        count = self._offered.index(frame.time) + 1 if frame.time in self._offered else 0
        *passed, _ = [self._offered.popleft() for _ in range(count)] or [frame.time]
        for moment in self._moments([*passed, frame.time]):
            self._last = replace(moment, frame=frame, grey=grey) if moment.video_time == frame.time else moment
            yield self._last

    def follow(self, moments: Iterable[Moment]) -> Iterator[tuple[Moment, Moment, bool]]:
        """Each decoded moment, the one after it, and whether it is due. A missing frame's turn passes to the next."""
        for moment, following in pairwise(chain(moments, [None])):
            if moment and moment.frame:
                due = self._is_due(self._sampled, moment, following or moment)
                self._sampled = moment if due else self._sampled
                yield moment, following or moment, due

    def choose(self, group: Group) -> set[float]:
        times = [*self._offered, *group.times, *([] if group.following is None else [group.following])]
        self._offered += group.times
        moments = [*([self._last] if self._last else []), *self._moments(times)]
        wanted, sampled = set(group.times[-1:] if group.following is None else ()), self._sampled
        for moment, following in pairwise(moments):
            if self._is_due(sampled, moment, following):
                sampled = moment
                wanted.add(moment.video_time)

        steps = [moment for moment in moments if moment.file == self._file and moment.video_time > group.times[0]]
        if steps and all(moment.stationary for moment in steps) and _shows_one_view(group):
            return wanted | reading_times(group.times, SPARSE_READING_SECONDS)
        # Where GPS shows no movement, the picture's motion decides, and that is unknown before decoding.
        if not steps or any(moment.stationary for moment in moments):
            return set(group.times)
        return wanted | _intermediate_frames(moments, group, wanted)

    def _is_due(self, sampled: Moment | None, moment: Moment, following: Moment) -> bool:
        """Looking one frame ahead keeps samples no further apart than the spacing."""
        return not sampled or moment.seen or following.progress - sampled.progress > self._spacing

    def _moments(self, video_times: Iterable[float]) -> Iterator[Moment]:
        """Of the present clip's frames after the last moment."""
        last, clip, track = self._last, self._recording.clips[self._file], self._recording.track
        for video_time in video_times:
            time, progress, stationary = clip.clock(video_time), 0.0, False
            if last:
                # Dashcams begin a file with the last second of the one before.
                if 0 <= last.time - time <= JOIN_SECONDS:
                    continue
                metres, seconds = abs(track.progress(time) - track.progress(last.time)), abs(time - last.time)
                stationary = metres < STANDING_SPEED * seconds
                frozen = stationary and is_moving(clip.readings, video_time)
                progress = last.progress + (track.usual_speed * seconds if frozen else metres)
            looks = bisect_right(self._seen.get(self._file, ()), video_time + TIME_SLACK)
            before = last.looks if last and last.file == self._file else self._earlier_looks
            last = Moment(self._file, video_time, time, progress, stationary, looks, looks > before)
            yield last


class KeyFrameScheduler(FrameScheduler):
    """For a quick survey. Only key frames can be due, and frames between them where they lie too far apart."""

    def begin_clip(self, file: int, video_time: float) -> None:
        super().begin_clip(file, video_time)
        self._unwanted: set[float] = set()

    @cached_property
    def _seeks_clock(self) -> bool:
        return self._recording.correction is None and has_clock_to_find(self._recording)

    def reach(self, frame: Frame, grey: Callable[[], np.ndarray]) -> Iterator[Moment]:
        if frame.time not in self._unwanted:
            self._unwanted = {time for time in self._unwanted if time > frame.time}
            yield from super().reach(frame, grey)

    def choose(self, group: Group) -> set[float]:
        times, clip, track = group.times, self._recording.clips[self._file], self._recording.track
        first, last = times[0], group.following or times[-1]
        metres = abs(track.progress(clip.clock(last)) - track.progress(clip.clock(first)))
        count = ceil(metres / (KEY_FRAME_SLACK * self._spacing)) or 1
        evenly = {_frame_from(times, first + (last - first) * part / count) for part in range(count)}
        earlier = self._seen.get(self._file, ())
        seen = earlier[bisect_right(earlier, times[0] - TIME_SLACK) : bisect_right(earlier, times[-1] + TIME_SLACK)]
        again = {_frame_from(times, time) for time in seen}
        candidates = evenly | again | ({times[-1]} if group.following is None else set())
        self._unwanted.update(set(times) - candidates)
        # Readings find the clock's error, and show where the GPS has frozen. A few tell what driving looks like.
        may_stand = metres < 2 * STANDING_SPEED * (clip.clock(last) - clip.clock(first))
        is_rare = first % RARE_READING_SECONDS <= times[-1] - first
        return candidates | (reading_pairs(times, evenly) if self._seeks_clock or may_stand or is_rare else set())


def _frame_from(times: Sequence[float], time: float) -> float:
    """The first frame at or after that time, or else the last."""
    return times[min(bisect_left(times, time - TIME_SLACK), len(times) - 1)]


def _intermediate_frames(moments: Sequence[Moment], group: Group, wanted: set[float]) -> set[float]:
    """The frames to decode besides, so that no step is too long."""
    end = max(wanted.intersection(group.times), default=0)
    decoded = wanted | {time for time in group.times if time < end and time not in group.spare}
    frames, before = set(), moments[0]
    for moment, following in pairwise(moments):
        metres, seconds = following.progress - before.progress, following.video_time - before.video_time
        if moment.video_time in decoded or moment.video_time < group.times[0]:
            before = moment
        elif metres > STEP_METRES or seconds > STEP_SECONDS:
            frames.add(moment.video_time)
            before = moment
    return frames


def _shows_one_view(group: Group) -> bool:
    ends = group.ends()
    return len(ends) == 2 and same_view(*(frame.grey(GREY_SIDE) for frame in ends))
