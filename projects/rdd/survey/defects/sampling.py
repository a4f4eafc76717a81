"""Chooses the pictures that the detector sees: video frames by distance driven, and every photo."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain

import cv2
import numpy as np

from rdd.io.images import Picture, UnreadableImage, read_image
from rdd.io.video import Frame, UnreadableVideo, read_frames
from rdd.survey.footage.recordings import Recording
from rdd.survey.gps.track import Place

GREY_SIDE = 640
# Frames between two samples show how the road moved. One is kept after this far or this long.
APPROACH_METRES = 0.3
APPROACH_SECONDS = 0.25
MAX_APPROACH = 32
# Optical flow follows the road across steps up to this long.
FLOW_METRES = 1.6


@dataclass(frozen=True, eq=False)
class Sample:
    """`file` indexes the recording's files. `approach` has the grey frames from the last sample to this one."""

    file: int
    video_time: float | None
    time: float | None
    place: Place | None
    pixels: np.ndarray
    approach: list[np.ndarray]
    far_from_last: bool
    full_picture: Callable[[], Picture]


@dataclass(frozen=True)
class Bookmark:
    """A sample to start from. Sampling goes on from it just as it would have without the break."""

    file: int = 0
    video_time: float | None = None


def sample_recording(
    recording: Recording, spacing: float, long_side: int, start: Bookmark, problems: list[str]
) -> Iterator[Sample]:
    """What cannot be read is passed over, with a message in `problems`."""
    if recording.photos:
        return _sample_photos(recording, long_side, start, problems)
    return _sample_video(recording, spacing, long_side, start, problems)


def _sample_photos(recording: Recording, long_side: int, start: Bookmark, problems: list[str]) -> Iterator[Sample]:
    for index, photo in enumerate(recording.photos[start.file :], start.file):
        try:
            pixels = read_image(photo.path, max(long_side, GREY_SIDE)).pixels
        except UnreadableImage as error:
            problems.append(str(error))
            continue
        grey = shrink(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), GREY_SIDE)
        full_picture = cache(partial(read_image, photo.path))
        yield Sample(index, None, photo.time, photo.place, pixels, [grey], True, full_picture)


def shrink(pixels: np.ndarray, long_side: int) -> np.ndarray:
    scale = long_side / max(pixels.shape[:2])
    if scale >= 1:
        return pixels
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class _Moment:
    file: int
    frame: Frame
    time: float
    progress: float


def _moments(recording: Recording, start: Bookmark, problems: list[str]) -> Iterator[_Moment]:
    latest = -np.inf
    for index, clip in enumerate(recording.clips[start.file :], start.file):
        try:
            for frame in read_frames(clip.path, (start.video_time or 0) if index == start.file else 0):
                time = clip.clock(frame.time)
                if time > latest:  # dashcams begin a file with the last second of the one before
                    latest = time
                    yield _Moment(index, frame, time, recording.track.progress(time))
        except UnreadableVideo as error:
            problems.append(str(error))


def _sample_video(
    recording: Recording, spacing: float, long_side: int, start: Bookmark, problems: list[str]
) -> Iterator[Sample]:
    moments = _moments(recording, start, problems)
    if not (moment := next(moments, None)):
        return
    sampled = kept = None
    approach: list[np.ndarray] = []
    for following in chain(moments, [None]):
        # Looking one frame ahead keeps samples no further apart than `spacing`.
        due = not sampled or (following or moment).progress - sampled.progress > spacing
        step = moment.progress - kept.progress if kept else 0
        if due or step >= APPROACH_METRES or (kept and moment.time - kept.time >= APPROACH_SECONDS):
            kept = moment
            approach.append(moment.frame.grey(GREY_SIDE))
            if len(approach) > MAX_APPROACH:  # a stop: its middle shows no motion
                del approach[MAX_APPROACH // 2]
        if due:
            clip, frame = recording.clips[moment.file], moment.frame
            time, place = moment.time if clip.time_source else None, recording.track.locate(moment.time)
            pixels, far = frame.picture(long_side).pixels, step > FLOW_METRES
            yield Sample(moment.file, frame.time, time, place, pixels, approach, far, frame.picture)
            sampled, approach = moment, []
        moment = following or moment
