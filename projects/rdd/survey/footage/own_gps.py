"""A clip's own positions: inside the file, or in a track that lies beside it under its name."""

import re
from collections.abc import Sequence
from itertools import product
from math import isnan, nan
from pathlib import Path
from statistics import median

from rdd.errors import UserError
from rdd.survey.footage.clips import JOIN_SECONDS, ZONE_STEP, Clip
from rdd.survey.gps import exiftool
from rdd.survey.gps.embedded import EmbeddedFix, read_embedded_gps
from rdd.survey.gps.formats import TRACK_SUFFIXES, read_log
from rdd.survey.gps.log import GpsLog

INSTALL_EXIFTOOL = (
    "A dash-cam's GPS is read by ExifTool, which is not installed: "
    "run `apt install libimage-exiftool-perl` or `conda install -c conda-forge exiftool`."
)
UNDATED = (
    "has no RMC or ZDA sentence, which hold the date, so it works only for a clip with the same name and length: "
    "set the logger to write them"
)


def advice_on_exiftool() -> list[str]:
    """Advice for video in which no GPS was found."""
    if not (program := exiftool.find_exiftool()):
        return [INSTALL_EXIFTOOL]
    if version := exiftool.old_version(program):
        return [f"ExifTool {version} found no GPS in the video. If the camera records it, a newer ExifTool may."]
    return []


def read_gps_inside(clip: Clip) -> None:
    try:
        kind, fixes = read_embedded_gps(clip.path, clip.camera_time)
        if kind:
            clip.take_fixes(f"{kind} GPS in the video", fixes)
        elif not clip.phone and (program := exiftool.find_exiftool()):
            _take_dash_cam_fixes(clip, exiftool.read_with_exiftool(program, clip.path, clip.camera_time))
    except UserError as error:
        clip.notes.append(f"{clip.path.name}: {error}.")


def _take_dash_cam_fixes(clip: Clip, fixes: list[EmbeddedFix]) -> None:
    source = "dash-cam GPS in the video"
    if starts := [start for fix in fixes if not isnan(start := fix.utc - fix.video_time)]:
        # Of several fixes in one sample, only the first may say where in the video it is.
        start = median(starts)
        fixes = [fix._replace(video_time=fix.utc - start) if isnan(fix.video_time) else fix for fix in fixes]
    if tied := [fix for fix in fixes if not isnan(fix.video_time)]:
        clip.take_fixes(source, tied)
    elif rows := [(fix.utc, fix.latitude, fix.longitude) for fix in fixes if not isnan(fix.utc)]:
        log = GpsLog(rows, source)
        if log.seconds > clip.seconds + JOIN_SECONDS:
            factor = log.seconds / max(clip.duration, 0.1)
            clip.notes.append(
                f"{clip.path.name} has GPS for longer than it plays, so it may be a time-lapse: "
                f"give --time-lapse {factor:.3g}."
            )
        else:
            take_log(clip, log)


def read_tracks_beside(clips: Sequence[Clip], given: Sequence[Path]) -> None:
    """Reads the track beside each clip without GPS inside. A track that was also given with --track is skipped."""
    wanted = {clip.path.parent for clip in clips}
    beside = {(folder, path.name.lower()): path for folder in wanted for path in folder.iterdir()}
    taken = {path.resolve() for path in given}
    for clip in clips:
        stem = clip.path.stem.lower()
        # Front and rear cameras share a file, whose name lacks their letter.
        stems = dict.fromkeys((stem, clip.path.name.lower(), re.sub(r"(\d(_[a-z])?)[-_]?[fr]$", r"\1", stem)))
        for name, suffix in product(stems, TRACK_SUFFIXES):
            path = beside.get((clip.path.parent, name + suffix))
            if path and path.resolve() not in taken and not (clip.fixes or clip.log):
                try:
                    take_log(clip, read_log(path))
                except UserError as error:
                    clip.notes.append(str(error).replace(str(path), path.name))


def take_log(clip: Clip, log: GpsLog) -> None:
    """A log as long as the clip is taken to start with it. Any other is kept in `clip.log`, to be matched by time."""
    as_long = clip.seconds - JOIN_SECONDS <= log.seconds <= clip.seconds + 1
    if log.undated and not as_long:
        raise UserError(f"{log.name} {UNDATED}.")
    if log.in_video_time:
        rate = clip.clock.rate if log.undated else 1
        clip.take_fixes(log.name, [EmbeddedFix(time / rate, nan, *place) for time, *place in log.rows])
    elif as_long:
        _tie(clip, log, log.start)
    else:
        clip.log = log


def fit_log_into_clip(clip: Clip) -> None:
    """Ties a short log to its clip. A receiver that locked late leaves one, and it fits in only one time zone."""
    log = clip.log
    if not log or not clip.time_source or log.seconds > clip.seconds:
        return
    start = clip.start + (ZONE_STEP * round((log.start - clip.start) / ZONE_STEP) if clip.goes_by_camera else 0)
    # A dash-cam sets its clock by GPS, and logs to the clip's end. Any other clock is checked against the motion.
    if not clip.goes_by_camera or abs(log.start + log.seconds - start - clip.seconds) <= JOIN_SECONDS:
        _tie(clip, log, start)
        clip.log = None


def _tie(clip: Clip, log: GpsLog, start: float) -> None:
    fixes = [EmbeddedFix((time - start) / clip.clock.rate, time, *place) for time, *place in log.rows]
    clip.take_fixes(log.name, fixes)
    clip.notes += log.notes
