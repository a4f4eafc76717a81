"""Video files, and when each of their frames was taken."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from rdd.errors import UserError
from rdd.io.video import read_frames, read_video_header
from rdd.survey.gps.embedded import EmbeddedFix, read_embedded_gps
from rdd.survey.gps.fixes import split
from rdd.survey.times import to_seconds

GPS_TIME = "GPS time"
CAMERA_CLOCK = "the camera's clock"
CAMERA_CLOCK_AS_UTC = "the camera's clock, taken as UTC"
# Stamps come about once a second, and are a leap second or two off until the receiver has heard of them.
STAMP_JITTER_SECONDS = 3


@dataclass(frozen=True, eq=False)
class Clock:
    """Turns seconds of playback into real time: straight between knots, and at `rate` beyond them."""

    video_times: np.ndarray
    times: np.ndarray
    rate: float

    @classmethod
    def steady(cls, start: float, rate: float) -> Self:
        return cls(np.zeros(1), np.array([start]), rate)

    def __call__(self, video_time: float) -> float:
        inside = min(max(video_time, self.video_times[0]), self.video_times[-1])
        return float(np.interp(inside, self.video_times, self.times) + self.rate * (video_time - inside))

    def shifted(self, seconds: float) -> Self:
        return replace(self, times=self.times + seconds)


@dataclass(eq=False)
class Clip:
    """`time_source` is empty where nothing says when it was taken; its clock then starts at 0."""

    path: Path
    duration: float
    camera_time: float | None
    clock: Clock
    time_source: str
    gps_kind: str = ""
    fixes: list[EmbeddedFix] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def start(self) -> float:
        return self.clock(0)

    @property
    def end(self) -> float:
        return self.clock(self.duration)

    @property
    def camera(self) -> tuple[Path, str]:
        """Equal for one camera's files, whose names differ in digits only. Old GoPros go from GOPR to GP01."""
        return self.path.parent, re.sub(r"\d+", "", self.path.name.upper().replace("GOPR", "GP"))


def read_clip(path: Path, time_lapse: float) -> Clip:
    header = read_video_header(path)
    duration = header.duration or max((frame.time for frame in read_frames(path)), default=0)
    camera_time = to_seconds(header.created) if header.created and header.created.year > 1970 else None
    source = CAMERA_CLOCK if header.created and header.created.utcoffset() else CAMERA_CLOCK_AS_UTC
    clip = Clip(path, duration, camera_time, Clock.steady(camera_time or 0, time_lapse), source if camera_time else "")
    try:
        clip.gps_kind, clip.fixes = read_embedded_gps(path, camera_time)
    except UserError as error:
        clip.notes.append(f"{path.name}: {error}.")
    if clock := gps_clock(clip.fixes):
        clip.clock, clip.time_source = clock, GPS_TIME
    return clip


def gps_clock(fixes: Sequence[EmbeddedFix]) -> Clock | None:
    """The clock that the fixes' own stamps give. In a time-lapse its rate may change all the time."""
    table = np.array([(fix.video_time, fix.utc) for fix in fixes if fix.latitude or fix.longitude]).reshape(-1, 2)
    table = table[np.isfinite(table[:, 1])]
    if not len(table):
        return None
    # A GoPro gives a second's worth of fixes the stamp of the first.
    video_times, stamps = table[np.r_[True, (np.diff(table, axis=0) != 0).all(axis=1)]].T
    # Stamps from before the lock can be years off: go by the longest run without such a break.
    played, passed = np.diff(video_times), np.diff(stamps)
    runs = split((passed < -STAMP_JITTER_SECONDS) | (passed > 3600 + played))
    trusted = max(runs, key=lambda run: run.stop - run.start)
    video_times, stamps = video_times[trusted], np.maximum.accumulate(stamps[trusted])
    starts = stamps - video_times
    if np.ptp(starts) <= STAMP_JITTER_SECONDS:
        return Clock.steady(float(np.median(starts)), 1)
    return Clock(video_times, stamps, float(np.median(np.diff(stamps) / np.diff(video_times))))


def line_up_chapters(clips: Sequence[Clip]) -> None:
    """Sets files of one camera that share a creation time, or have none, one after the other in the order given."""
    recordings: dict[object, list[Clip]] = {}
    for clip in clips:
        recordings.setdefault((clip.camera, clip.camera_time), []).append(clip)
    for chapters in recordings.values():
        anchor = next((index for index, clip in enumerate(chapters) if clip.time_source == GPS_TIME), 0)
        for before, clip in pairwise(chapters[anchor:]):
            if clip.time_source != GPS_TIME:
                clip.clock, clip.time_source = Clock.steady(before.end, before.clock.rate), before.time_source
            elif clip.camera_time and abs(clip.start - before.end) <= STAMP_JITTER_SECONDS:
                # Chapters meet exactly. An overlap that comes from the stamps' jitter would cost frames.
                clip.clock = clip.clock.shifted(before.end - clip.start)
        for after, clip in pairwise(chapters[anchor::-1]):
            start = after.start - after.clock.rate * clip.duration
            clip.clock, clip.time_source = Clock.steady(start, after.clock.rate), after.time_source
