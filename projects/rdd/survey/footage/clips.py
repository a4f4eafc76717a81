"""Video files, and when each of their frames was taken."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from rdd.io.video import VideoHeader, read_frames, read_video_header
from rdd.survey.footage.movement import MotionReading
from rdd.survey.footage.naming import camera_of, time_in_name
from rdd.survey.footage.time_source import TimeSource
from rdd.survey.gps.embedded import EmbeddedFix
from rdd.survey.gps.fixes import split
from rdd.survey.gps.log import GpsLog
from rdd.survey.times import format_duration, to_seconds

# Files of one camera that follow each other within this many seconds are one drive.
JOIN_SECONDS = 2.5
ZONE_STEP = 900
# A camera's clock has much the same error for this long.
SAME_ERROR_SECONDS = 12 * 3600
# GPS stamps come about once a second, and may be off by a leap second or two until the receiver is updated.
STAMP_JITTER_SECONDS = 3


@dataclass(frozen=True, eq=False)
class Clock:
    """Converts seconds of playback to real time: linear between the knots, and at `rate` beyond them."""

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
    """A video file. If its time is unknown, `time_source` is None and its clock starts at 0.

    `camera_time` is the file's creation time, and `stated` is its start by the camera's clock. `timeless` says why a
    chapter has no time. `fixes` is its own GPS, tied to its frames; `log` is its own GPS without that tie.
    """

    path: Path
    duration: float
    frame_rate: float | None
    phone: str
    camera_time: float | None
    clock: Clock
    stated: float | None = None
    time_source: TimeSource | None = None
    set_by_user: bool = False
    timeless: str = ""
    follows: "Clip | None" = None
    gps_source: str = ""
    fixes: list[EmbeddedFix] = field(default_factory=list)
    log: GpsLog | None = None
    readings: list[MotionReading] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def start(self) -> float:
        return self.clock(0)

    @property
    def end(self) -> float:
        return self.clock(self.duration)

    @property
    def seconds(self) -> float:
        """Its duration in real seconds. For a time-lapse, that is longer than it plays."""
        return self.end - self.start

    @cached_property
    def camera(self) -> tuple[Path, str]:
        return camera_of(self.path)

    @property
    def goes_by_camera(self) -> bool:
        """Whether its time comes from the camera's clock, uncorrected by GPS or by the user."""
        return bool(self.time_source and self.time_source.is_cameras_own and not self.set_by_user)

    def state_start(self, start: float | None, source: TimeSource | None) -> None:
        self.stated = start
        if self.time_source is not TimeSource.GPS:
            self.clock, self.time_source = Clock.steady(start or 0, self.clock.rate), source

    def go_by_name(self) -> None:
        if named := time_in_name(self.path):
            self.state_start(named, TimeSource.FILE_NAME)

    def take_fixes(self, source: str, fixes: list[EmbeddedFix]) -> None:
        self.gps_source, self.fixes = source, fixes
        if clock := gps_clock(fixes):
            self.clock, self.time_source = clock, TimeSource.GPS

    def nearest_on_same_clock(self, others: Iterable["Clip"]) -> "Clip | None":
        """The nearest clip with the same clock error: from this camera and day, or from its other lens."""
        apart = {other: abs(other.stated - self.stated) for other in others if other.stated and self.stated}
        same = [
            other
            for other, seconds in apart.items()
            if other.path.parent == self.path.parent
            and seconds <= (SAME_ERROR_SECONDS if other.camera == self.camera else 1)
        ]
        return min(same, key=apart.__getitem__, default=None)


def read_clip(path: Path, time_lapse: float) -> Clip:
    """Reads a clip, with the time that its header and name state."""
    header = read_video_header(path)
    duration = header.duration or max((frame.time for frame in read_frames(path)), default=0)
    created = to_seconds(header.created) if header.created and header.created.year > 1970 else None
    clip = Clip(path, duration, header.frame_rate, header.phone, created, Clock.steady(0, time_lapse))
    if created:
        _go_by_creation_time(clip, created, header)
    else:
        clip.go_by_name()
    return clip


def _go_by_creation_time(clip: Clip, created: float, header: VideoHeader) -> None:
    """Sets the start from the creation time. A time in the name shows whether that is the clip's start or its end."""
    zoned = bool(header.created and header.created.utcoffset())
    meanings = [
        (created, TimeSource.CAMERA_CLOCK if zoned else TimeSource.CAMERA_CLOCK_AS_UTC),
        (created - clip.seconds, TimeSource.CLOCK_AT_THE_END),
    ]
    if header.phone == "Android":
        meanings.reverse()
    named = None if zoned else time_in_name(clip.path)
    nearest = min(meanings, key=lambda meaning: _off_zone(meaning[0] - named)) if named else meanings[0]
    fits = not named or _off_zone(nearest[0] - named) <= 2 * JOIN_SECONDS
    start, source = nearest if fits else meanings[0]
    clip.state_start(start, source)
    if named and not fits:
        # Copying makes the creation time later, and renaming makes the name's time later. So take the earlier.
        if named < start:
            clip.go_by_name()
        clip.notes.append(
            f"The name and the creation time of {clip.path.name} disagree by {format_duration(abs(start - named))}. "
            "The earlier was taken as its start: check it, or give --start."
        )


def _off_zone(seconds: float) -> float:
    """How far a difference between two clocks is from the nearest time zone offset."""
    return abs(seconds - ZONE_STEP * np.clip(round(seconds / ZONE_STEP), -56, 56))


def gps_clock(fixes: Sequence[EmbeddedFix]) -> Clock | None:
    """A clock from the fixes' own time stamps. In a time-lapse, its rate may vary."""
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
