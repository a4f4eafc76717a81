"""Chooses the pictures that the detector sees: video frames by distance driven, and every photo."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from threading import Event

import cv2
import numpy as np

from rdd.inference.letterbox import STRIDE
from rdd.io.images import Picture, UnreadableImage, read_image, resampled
from rdd.io.video import Frame, UnreadableVideo, read_frames
from rdd.io.video_decoders import Device
from rdd.surface import Surface
from rdd.survey.footage.movement import GREY_SIDE, MovementMeter
from rdd.survey.footage.recordings import Recording
from rdd.survey.gps.track import Place
from rdd.survey.scan.scheduling import STEP_METRES, FrameScheduler, KeyFrameScheduler, Moment
from rdd.survey.settings import is_quick

# Frames between two samples show how the road moved. One is kept after this far or this long.
APPROACH_METRES = 0.3
APPROACH_SECONDS = 0.25
STEP_GROWTH = 2.2
MAX_APPROACH = 32
# Optical flow follows the road across steps up to this long.
FLOW_METRES = 1.6
# The road's rows are found anew this often, in a whole frame.
VIEW_SECONDS = 5
# Stands for the distance between photos without a position.
UNKNOWN_METRES = 50


@dataclass(frozen=True, eq=False)
class Sample:
    """`file` indexes the recording's files. `approach` has the grey frames from the last sample to this one,
    each so many `step_metres` after the one before.

    `source` is what the detector gets, and None for a frame that it has seen before. It is the part of a picture
    of that `size` without the rows that are `cut` off its top and bottom. `metres` were driven since the last sample.
    `picture` gives the whole of it, at a long side that it need not exceed.
    In a quick survey it `is_isolated`: too far from the last sample for a defect to be recognised in both.
    """

    file: int
    video_time: float | None
    place: Place | None
    source: np.ndarray | Path | None
    size: tuple[int, ...]
    approach: list[np.ndarray]
    step_metres: list[float]
    far_from_last: bool
    picture: Callable[[int | None], Picture]
    metres: float = 0
    cut: tuple[int, int] = (0, 0)
    is_isolated: bool = False
    surface: Surface | None = None


@dataclass(frozen=True)
class Bookmark:
    """A sample to start from. Sampling goes on from it just as it would have without the break."""

    file: int = 0
    video_time: float | None = None
    cut: tuple[int, int] | None = None


@dataclass
class Sampler:
    """Frames are shrunk to `long_side`, if there is one. `seen` has the times of those that were looked at before.

    What cannot be read is passed over, with its file's index and a message in `problems`.
    `decoders` are hardware decoders to try. `off_road` gives a frame's shares of sky and bonnet, to be cut off.
    `stop` ends the samples, even in the middle of a long halt.
    """

    recording: Recording
    spacing: float
    long_side: int | None
    seen: Mapping[int, Sequence[float]] = field(default_factory=dict)
    decoders: Sequence[Device] = ()
    off_road: Callable[[np.ndarray], tuple[float, float]] | None = None
    stop: Event = field(default_factory=Event)
    problems: list[tuple[int, str]] = field(default_factory=list)

    def samples(self, start: Bookmark) -> Iterator[Sample]:
        return self._photos(start) if self.recording.photos else self._frames(start)

    @property
    def _is_quick(self) -> bool:
        return is_quick(self.spacing)

    def _photos(self, start: Bookmark) -> Iterator[Sample]:
        for index, photo in enumerate(self.recording.photos[start.file :], start.file):
            try:
                picture = read_image(photo.path, GREY_SIDE)
            except UnreadableImage as error:
                self.problems.append((index, str(error)))
                continue
            grey = shrink(cv2.cvtColor(picture.pixels, cv2.COLOR_BGR2GRAY), GREY_SIDE)
            before = self.recording.photos[max(index - 1, 0)].place
            metres = before.metres_to(photo.place) if before and photo.place else UNKNOWN_METRES
            size, read = (picture.width, picture.height), partial(read_image, photo.path)
            yield Sample(index, None, photo.place, photo.path, size, [grey], [0], True, read, round(metres, 2))

    def _frames(self, start: Bookmark) -> Iterator[Sample]:
        scheduler = (KeyFrameScheduler if self._is_quick else FrameScheduler)(self.recording, self.spacing, self.seen)
        kept: Moment | None = None
        approach: list[np.ndarray] = []
        steps: list[float] = []
        cuts = {_period(start.file, start.video_time or 0): start.cut} if start.cut else {}
        for moment, following, due in scheduler.follow(self._decoded(start, scheduler)):
            assert moment.frame and moment.grey
            step = moment.progress - kept.progress if kept else 0
            # After a short step, flow can follow a longer one, so a frame is left out if the next is near enough.
            can_wait = steps and following.frame and kept and following.progress - kept.progress <= _reach(steps[-1])
            is_late = kept and moment.time - kept.time >= APPROACH_SECONDS
            if due or (not self._is_quick and (is_late or (step >= APPROACH_METRES and not can_wait))):
                steps.append(step)
                kept = moment
                approach.append(moment.grey())
                if len(approach) > MAX_APPROACH:  # a stop: its middle shows no motion
                    del approach[MAX_APPROACH // 2], steps[MAX_APPROACH // 2]
            if due:
                frame, place, far = moment.frame, self.recording.locate(moment.time), step > FLOW_METRES
                pixels, size, cut = (None, (1, 1), (0, 0)) if moment.seen else self._view(moment.file, frame, cuts)
                shown = frame.picture, round(sum(steps), 2), cut, self._is_quick
                yield Sample(moment.file, frame.time, place, pixels, size, approach, steps, far, *shown)
                approach, steps = [], []

    def _view(
        self, file: int, frame: Frame, cuts: dict[object, tuple[int, int]]
    ) -> tuple[np.ndarray, tuple[int, int], tuple[int, int]]:
        """Cuts off sky and bonnet, in whole strides and only of wide frames, so that the road keeps its scale."""
        pixels = frame.picture(self.long_side).pixels
        height, width = pixels.shape[:2]
        if (period := _period(file, frame.time)) not in cuts:
            sky, bonnet = self.off_road(pixels) if self.off_road and width >= height and not self._is_quick else (0, 0)
            cuts[period] = STRIDE * int(sky * height / STRIDE), STRIDE * int(bonnet * height / STRIDE)
        top, bottom = cuts[period]
        return pixels[top : height - bottom], (width, height), (top, bottom)

    def _decoded(self, start: Bookmark, scheduler: FrameScheduler) -> Iterator[Moment]:
        for index, clip in enumerate(self.recording.clips[start.file :], start.file):
            meter = MovementMeter(clip.readings, clip.frame_rate, self._is_quick)
            first = (start.video_time or 0) if index == start.file else 0
            scheduler.begin_clip(index, first)
            try:
                for frame in read_frames(clip.path, first, scheduler.choose, self.decoders, self._is_quick):
                    if self.stop.is_set():
                        return
                    grey = cache(partial(frame.grey, GREY_SIDE))
                    meter.watch(frame.time, grey)
                    yield from scheduler.reach(frame, grey)
            except UnreadableVideo as error:
                self.problems.append((index, str(error)))


def _period(file: int, video_time: float) -> object:
    return file, video_time // VIEW_SECONDS


def _reach(last_step: float) -> float:
    return min(STEP_GROWTH * last_step, STEP_METRES)


def shrink(pixels: np.ndarray, long_side: int, fast: bool = False) -> np.ndarray:
    scale = long_side / max(pixels.shape[:2])
    if scale >= 1:
        return pixels
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return (
        resampled(pixels, width, height) if fast else cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    )
