"""Chooses the pictures that the detector sees: video frames by distance driven, and every photo."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from rdd.io.images import Picture, UnreadableImage, read_image
from rdd.io.video import Frame, UnreadableVideo, read_frames
from rdd.survey.footage.clips import JOIN_SECONDS, Clip
from rdd.survey.footage.movement import GREY_SIDE, MovementMeter, is_moving
from rdd.survey.footage.recordings import Recording
from rdd.survey.gps.track import STANDING_SPEED, Place

# Frames between two samples show how the road moved. One is kept after this far or this long.
APPROACH_METRES = 0.3
APPROACH_SECONDS = 0.25
MAX_APPROACH = 32
# Optical flow follows the road across steps up to this long.
FLOW_METRES = 1.6
# Frames' times are stored to the millisecond.
TIME_SLACK = 0.001


@dataclass(frozen=True, eq=False)
class Sample:
    """`file` indexes the recording's files. `approach` has the grey frames from the last sample to this one.

    `source` is what the detector gets, and None for a frame that it has seen before. Its boxes are within `size`.
    """

    file: int
    video_time: float | None
    place: Place | None
    source: np.ndarray | Path | None
    size: tuple[int, ...]
    approach: list[np.ndarray]
    far_from_last: bool
    full_picture: Callable[[], Picture]


@dataclass(frozen=True)
class Bookmark:
    """A sample to start from. Sampling goes on from it just as it would have without the break."""

    file: int = 0
    video_time: float | None = None


@dataclass
class Sampler:
    """Frames are shrunk to `long_side`, if there is one. `seen` has the times of those that were looked at before.

    What cannot be read is passed over, with its file's index and a message in `problems`.
    """

    recording: Recording
    spacing: float
    long_side: int | None
    seen: Mapping[int, Sequence[float]] = field(default_factory=dict)
    problems: list[tuple[int, str]] = field(default_factory=list)

    def samples(self, start: Bookmark) -> Iterator[Sample]:
        return self._photos(start) if self.recording.photos else self._frames(start)

    def _photos(self, start: Bookmark) -> Iterator[Sample]:
        for index, photo in enumerate(self.recording.photos[start.file :], start.file):
            try:
                picture = read_image(photo.path, GREY_SIDE)
            except UnreadableImage as error:
                self.problems.append((index, str(error)))
                continue
            grey = shrink(cv2.cvtColor(picture.pixels, cv2.COLOR_BGR2GRAY), GREY_SIDE)
            size, full_picture = (picture.width, picture.height), cache(partial(read_image, photo.path))
            yield Sample(index, None, photo.place, photo.path, size, [grey], True, full_picture)

    def _frames(self, start: Bookmark) -> Iterator[Sample]:
        moments = self._moments(start)
        if not (moment := next(moments, None)):
            return
        sampled = kept = None
        approach: list[np.ndarray] = []
        for following in chain(moments, [None]):
            # Looking one frame ahead keeps samples no further apart than `spacing`.
            due = not sampled or moment.seen or (following or moment).progress - sampled.progress > self.spacing
            step = moment.progress - kept.progress if kept else 0
            if due or step >= APPROACH_METRES or (kept and moment.time - kept.time >= APPROACH_SECONDS):
                kept = moment
                approach.append(moment.grey())
                if len(approach) > MAX_APPROACH:  # a stop: its middle shows no motion
                    del approach[MAX_APPROACH // 2]
            if due:
                frame, place = moment.frame, self.recording.locate(moment.time)
                pixels = None if moment.seen else frame.picture(self.long_side).pixels
                size = (1, 1) if pixels is None else pixels.shape[1::-1]
                yield Sample(moment.file, frame.time, place, pixels, size, approach, step > FLOW_METRES, frame.picture)
                sampled, approach = moment, []
            moment = following or moment

    def _moments(self, start: Bookmark) -> Iterator["_Moment"]:
        last = None
        for index, clip in enumerate(self.recording.clips[start.file :], start.file):
            meter, seen = MovementMeter(clip.readings), self.seen.get(index, ())
            first = (start.video_time or 0) if index == start.file else 0
            looks = bisect_right(seen, first - TIME_SLACK)
            try:
                for frame in read_frames(clip.path, first):
                    time, grey = clip.clock(frame.time), cache(partial(frame.grey, GREY_SIDE))
                    meter.watch(frame.time, grey)
                    # Dashcams begin a file with the last second of the one before.
                    if not last or not 0 <= last.time - time <= JOIN_SECONDS:
                        progress = last.progress + self._driven(last.time, time, clip, frame) if last else 0
                        looks, before = bisect_right(seen, frame.time + TIME_SLACK), looks
                        last = _Moment(index, frame, time, progress, looks > before, grey)
                        yield last
            except UnreadableVideo as error:
                self.problems.append((index, str(error)))

    def _driven(self, before: float, time: float, clip: Clip, frame: Frame) -> float:
        """Metres by the track, unless that stands still while the picture moves."""
        track, seconds = self.recording.track, abs(time - before)
        metres = abs(track.progress(time) - track.progress(before))
        frozen = metres < STANDING_SPEED * seconds and is_moving(clip.readings, frame.time)
        return track.usual_speed * seconds if frozen else metres


@dataclass(frozen=True)
class _Moment:
    file: int
    frame: Frame
    time: float
    progress: float
    seen: bool
    grey: Callable[[], np.ndarray]


def shrink(pixels: np.ndarray, long_side: int) -> np.ndarray:
    scale = long_side / max(pixels.shape[:2])
    if scale >= 1:
        return pixels
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
