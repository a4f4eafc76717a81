"""Imports the scan in a journal of version 0.1.0, so that it can be continued or placed again.

That journal has no file names, only the numbers of recordings and files. So the files are sorted as that version sorted
them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

from rdd.classes import RDD_CLASSES
from rdd.survey.footage.clips import JOIN_SECONDS, Clip, Clock, gps_clock
from rdd.survey.footage.line_up import chain_chapters
from rdd.survey.footage.photos import Photo
from rdd.survey.footage.recordings import Footage, Recording
from rdd.survey.footage.time_source import TimeSource
from rdd.survey.formats.format_2 import MODEL
from rdd.survey.records import fingerprint
from rdd.survey.scan.finder import DefectFinder
from rdd.survey.scan.identity import model_fingerprint
from rdd.survey.settings import SurveySettings

# The bundled model of that version: its digest, threshold and input size.
BUNDLED = "e89c4e2830adcb2283a2630037e7341bd4eb1a5848451b619d4f6149b76ada1a", 0.2558877170085907, 416
READ_THEN = ("GoPro", "CAMM", "BlackVue")
CUT_SHORT = re.compile(r"stops decoding at ([\d.]+) s")


def read_scan(
    header: dict[str, Any],
    entries: list[dict[str, Any]],
    footage: Footage,
    detector: DefectFinder,
    settings: SurveySettings,
) -> tuple[dict[str, Any], list[dict[str, Any]]] | None:
    """The scan's settings, and the journal's entries in format 2. None if the journal is of other footage."""
    recordings = _recordings_then(footage, settings.time_lapse)
    sizes = [[(footage.name(file.path), file.path.stat().st_size) for file in files] for files in recordings]
    if header.get("footage") != fingerprint(sizes):
        return None
    model = detector if header[MODEL] == model_fingerprint(detector) else _bundled_then(detector)
    scans: list[dict[str, Any]] = []
    for index, files in enumerate(recordings):
        if own := [entry for entry in entries if entry.get("recording") == index]:
            numbers = [footage.numbers[file] for file in files]
            scans.append({"scan": numbers, "model": model.name, "model_version": header[MODEL]})
            scans.append(_findings(own, files, footage))
    was_this_command = header[MODEL] == model_fingerprint(model)
    return {"model": header[MODEL], "bundled_options": detector.bundled_options if was_this_command else None}, scans


def _bundled_then(detector: DefectFinder) -> DefectFinder:
    if (asked := detector.bundled_options) is None or asked["tta"] or asked["large"]:
        return detector
    digest, score_thr, img_size = BUNDLED
    score_thr, img_size = score_thr if asked["score_thr"] is None else asked["score_thr"], asked["img_size"] or img_size
    name = f"The bundled model of version 0.1.0 ({img_size} px, scores from {score_thr:.2f})"
    return replace(detector, classes=RDD_CLASSES, img_size=img_size, name=name, version=f"{digest} {score_thr}")


def _findings(entries: list[dict[str, Any]], files: list[Clip | Photo], footage: Footage) -> dict[str, Any]:
    resume, messages = entries[-1]["resume"], [problem for entry in entries for problem in entry["problems"]]
    named = [(index, re.compile(rf"(^|[/\\]){re.escape(file.path.name)} ")) for index, file in enumerate(files)]
    problems = {index: message for message in messages for index, name in named if name.search(message)}
    defects = [defect for entry in entries for defect in entry["defects"]]
    followed = [item["defect"] for item in resume["tracker"]["followed"]] if resume else []
    for defect in defects + followed:
        defect["scan"], best = defect.pop("recording"), defect["best"]
        best["placed"] = best.pop("place") is not None
        del best["time"]

    reached = files[: resume["bookmark"]["file"] + 1] if resume else files
    ends = {index: file.duration for index, file in enumerate(reached) if isinstance(file, Clip)}
    ends |= {index: float(cut[1]) for index in ends if (cut := CUT_SHORT.search(problems.get(index, "")))}
    if resume and ends:
        ends[len(reached) - 1] = resume["bookmark"]["video_time"]
    if ends:
        looks = list(_spread_looks(sum(len(entry["views"]) for entry in entries), ends, files, footage))
        looks += [(defect["best"]["file"], round(defect["best"]["video_time"], 3)) for defect in defects + followed]
    else:
        looks = [(index, 0) for index in range(len(reached)) if index not in problems]
    return {"defects": defects, "looks": looks, "problems": list(problems.items()), "resume": resume}


def _spread_looks(
    count: int, ends: dict[int, float], files: Sequence[Clip | Photo], footage: Footage
) -> Iterator[tuple[int, float]]:
    """Estimates the frames' times, which were not stored: `count` frames, evenly spaced along the road."""
    moments, steps = [], []
    for index, clip in enumerate(files):
        if index in ends and isinstance(clip, Clip):
            video_times = np.arange(0, ends[index] + 1e-3, 1 / (clip.frame_rate or 30))
            progress = [footage.recording_of[clip].track.progress(clip.clock(time)) for time in video_times]
            moments += [(index, time) for time in video_times.round(3).tolist()]
            steps += np.diff(progress, prepend=progress[0]).tolist()
    driven = np.cumsum(steps)
    return (moments[at] for at in np.unique(np.searchsorted(driven, np.linspace(0, driven[-1], count))))


def _recordings_then(footage: Footage, time_lapse: float) -> list[list[Clip | Photo]]:
    clips = [_clip_then(file, time_lapse) for file in footage.files if isinstance(file, Clip)]
    chapters: dict[object, list[Clip]] = {}
    for clip in clips:
        chapters.setdefault((_camera_then(clip), clip.camera_time), []).append(clip)
    for each in chapters.values():
        chain_chapters(each)

    recordings: list[Recording] = []
    latest: dict[object, Recording] = {}
    for clip in sorted(clips, key=lambda clip: clip.start):
        recording = latest.get(_camera_then(clip))
        if not recording or abs(clip.start - recording.clips[-1].end) > JOIN_SECONDS:
            recording = latest[_camera_then(clip)] = Recording()
            recordings.append(recording)
        recording.clips.append(clip)
    folders: dict[object, list[Photo]] = {}
    for photo in (file for file in footage.files if isinstance(file, Photo)):
        folders.setdefault(photo.path.parent, []).append(photo)
    recordings += [Recording(photos=_photos_then(photos)) for photos in folders.values()]
    recordings.sort(key=lambda recording: (recording.span is None, recording.span))
    now = {file.path: file for file in footage.files}
    return [[now[file.path] for file in recording.files] for recording in recordings]


def _camera_then(clip: Clip) -> object:
    return clip.path.parent, re.sub(r"\d+", "", clip.path.name.upper().replace("GOPR", "GP"))


def _clip_then(clip: Clip, time_lapse: float) -> Clip:
    if clip.gps_source.startswith(READ_THEN) and (clock := gps_clock(clip.fixes)):
        return replace(clip, clock=clock, time_source=TimeSource.GPS)
    source = TimeSource.CAMERA_CLOCK if clip.camera_time else None
    return replace(clip, clock=Clock.steady(clip.camera_time or 0, time_lapse), time_source=source)


def _photos_then(photos: list[Photo]) -> list[Photo]:
    errors = [photo.gps_time - photo.camera_time for photo in photos if photo.gps_time and photo.camera_time]
    error, then = median(errors or [0]), []
    for photo in photos:
        time = photo.camera_time and photo.camera_time + error
        far_off = photo.gps_time and (not time or abs(time - photo.gps_time) > 300)
        then.append(replace(photo, time=photo.gps_time if far_off else time))
    return sorted(then, key=lambda photo: (photo.time is None, photo.time))
