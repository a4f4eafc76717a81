"""Corrects the clocks of video that is placed on a track, by the picture's motion."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from rdd.io.video import Group, UnreadableVideo, read_frames
from rdd.survey.footage.clips import Clip
from rdd.survey.footage.clock_error import (
    MIN_SECONDS,
    NO_FIT,
    ClockFit,
    Signals,
    fit_clock,
    picture_signals,
    track_signals,
)
from rdd.survey.footage.frozen import find_frozen_spans
from rdd.survey.footage.movement import GREY_SIDE, SPARSE_READING_SECONDS, MovementMeter, reading_times
from rdd.survey.footage.placing import lay_on_offered_track, require_overlap
from rdd.survey.footage.recordings import NO_TRACK, Footage, Recording

# Video is analysed before the scan only so that frames can be chosen by distance. The scan measures the rest.
WATCH_STEP_SECONDS = 90
WATCH_SECONDS_A_CAMERA = 270
# If a track's highest speed is within this factor of its lowest, any offset selects about the same frames.
STEADY_SPEEDS = 1.5
SET_THE_TIME = "set the time with --start or --offset"


def has_clock_to_find(recording: Recording) -> bool:
    return _goes_by_camera(recording) and _track_signals(recording) is not None


def watch_ahead(footage: Footage, on_readings: Callable[[], object], sparse: bool = False) -> None:
    """Measures the motion at the start of each camera's video, until its clock error is clear.

    With `sparse`, it is measured mainly at key frames.
    """
    watched: dict[object, float] = defaultdict(float)
    settled: list[Clip] = []
    placed = any(recording.track.routes for recording in footage.recordings)
    for recording in filter(has_clock_to_find, footage.recordings):
        if _is_paced_at_any_offset(recording):
            continue
        first = recording.clips[0]
        steps = ((clip, end) for clip in recording.clips for end in _step_ends(clip))
        clear = first.nearest_on_same_clock(settled) is not None or _fit(recording).clear
        for clip, end in steps:
            # Footage that misses the track is refused unless the error is found, so analyse all of it if needed.
            if clear or (placed and watched[first.camera] >= WATCH_SECONDS_A_CAMERA):
                break
            watched[first.camera] += end % WATCH_STEP_SECONDS or WATCH_STEP_SECONDS
            if _watch(clip, end, sparse):
                on_readings()
                clear = _fit(recording).clear
        if clear:
            settled.append(first)
            placed = True


def set_clocks(footage: Footage) -> None:
    """Sets the clocks by all motion measured so far. It can be called again when there is more."""
    for recording in footage.recordings:
        _correct(recording, None)
    fits = {item: _fit(item) for item in footage.recordings if item.clips and item.offered}
    found = {item.clips[0]: fit.best for item, fit in fits.items() if fit.clear and _goes_by_camera(item)}
    for recording, fit in fits.items():
        if _goes_by_camera(recording):
            nearest = recording.clips[0].nearest_on_same_clock(found)
            _set_clock(recording, fit, fit.best if fit.clear else found[nearest] if nearest else None)
        elif fit.clear and abs(fit.best or 0) > 1:
            recording.clock_note = (
                f"The picture's motion fits the track best with {fit.best:+.1f} s more than the time that was used: "
                "check it, or leave out --start and --offset."
            )
    require_overlap(footage.recordings, footage.given_track)
    for recording in footage.recordings:
        recording.frozen = find_frozen_spans(_readings(recording), recording.track)


def _set_clock(recording: Recording, fit: ClockFit, offset: float | None) -> None:
    fits = fit.clear or not fit.rules_out(offset or 0)
    recording.clock_doubt, recording.suggested_offset = not fits or offset is None, None if fits else fit.best
    if not fits:
        recording.clock_note = (
            "The picture's motion does not fit the track at the camera's time, so there are no positions. It cannot "
            f"tell the clock's error for sure ({fit.best:+.1f} s fits best): check that the track is from this drive, "
            f"and {SET_THE_TIME}."
        )
    elif offset is None:
        recording.clock_note = (
            "The picture's motion cannot tell the clock's error, because too few of its stops and turns match the "
            "track's. Check that the track is from this drive. Unless the camera's clock was right to the second, "
            f"{SET_THE_TIME}."
        )
    else:
        _correct(recording, offset)
        recording.clock_note = "" if fit.clear else "The clock's error was found in another clip of this camera."
    lay_on_offered_track(recording, fits)


def _correct(recording: Recording, correction: float | None) -> None:
    for clip in recording.clips:
        clip.clock = clip.clock.shifted((correction or 0) - (recording.correction or 0))
    recording.correction = correction


def _goes_by_camera(recording: Recording) -> bool:
    """Whether only the camera's clock places this recording on its track."""
    own_gps = any(clip.fixes for clip in recording.clips) and recording.track is not NO_TRACK
    laid = recording.offered and not (own_gps and recording.track is not recording.offered.track)
    return bool(laid and recording.clips and all(clip.goes_by_camera for clip in recording.clips))


def _track_signals(recording: Recording) -> Signals | None:
    span = recording.span
    if not (recording.offered and span) or span[1] - span[0] < MIN_SECONDS:
        return None
    return track_signals(recording.offered.track, *span)


def _is_paced_at_any_offset(recording: Recording) -> bool:
    signals = _track_signals(recording)
    speeds = signals.speed**2 if signals and recording.track.routes else None
    return speeds is not None and bool(speeds.max() < STEADY_SPEEDS * speeds.min())


def _fit(recording: Recording) -> ClockFit:
    picture = picture_signals(_readings(recording))
    track = picture and _track_signals(recording)
    return fit_clock(picture, track) if picture and track else NO_FIT


def _readings(recording: Recording) -> np.ndarray:
    """Rows of time, flow and slide."""
    rows = [(clip.clock(r.video_time), r.flow, r.slide) for clip in recording.clips for r in clip.readings]
    return np.reshape(rows, (-1, 3))


def _step_ends(clip: Clip) -> list[float]:
    return [*np.arange(WATCH_STEP_SECONDS, clip.duration, WATCH_STEP_SECONDS).tolist(), clip.duration]


def _watch(clip: Clip, end: float, sparse: bool) -> bool:
    """Measures the clip's motion up to `end`. False if that was already done."""
    start = clip.readings[-1].video_time if clip.readings else 0
    if start >= end - 1:
        return False

    def choose(group: Group) -> set[float]:
        if sparse:
            return reading_times(group.times, SPARSE_READING_SECONDS, group.times[0])
        return reading_times(group.times)

    meter = MovementMeter(clip.readings, clip.frame_rate, sparse)
    with suppress(UnreadableVideo):  # the scan reports it
        for frame in read_frames(clip.path, start, choose, sparse=sparse):
            if frame.time >= end:
                break
            meter.watch(frame.time, partial(frame.grey, GREY_SIDE))
    return True
