"""Sorts the user's files into recordings, and places each in time and on a track."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from rdd.errors import UserError
from rdd.io.images import IMAGE_SUFFIXES, UnreadableImage, find_files
from rdd.io.video import VIDEO_SUFFIXES, UnreadableVideo
from rdd.survey.footage.clips import Clip, line_up_chapters, read_clip
from rdd.survey.footage.photos import Photo, drop_wrong_positions, prefer_gps_time, read_photo, track_through
from rdd.survey.gps.fixes import Fixes
from rdd.survey.gps.gpx import read_gpx
from rdd.survey.gps.track import Place, Track
from rdd.survey.journal import JOURNAL_NAME
from rdd.survey.settings import SurveySettings
from rdd.survey.times import format_duration, format_time, to_seconds

# Files of one camera that follow each other within this many seconds are one drive.
JOIN_SECONDS = 2.5
NO_TRACK = Track(Fixes.from_rows([]), 1)


@dataclass(eq=False)
class Recording:
    """One unbroken drive: video files that follow each other, or the photos of one folder."""

    clips: list[Clip] = field(default_factory=list)
    photos: list[Photo] = field(default_factory=list)
    track: Track = NO_TRACK
    position_source: str = "none"
    notes: list[str] = field(default_factory=list)

    @property
    def files(self) -> list[Clip | Photo]:
        return [*self.clips, *self.photos]

    @property
    def span(self) -> tuple[float, float] | None:
        """When it starts and ends, if that is known."""
        times = [time for clip in self.clips if clip.time_source for time in (clip.start, clip.end)]
        times += [photo.time for photo in self.photos if photo.time is not None]
        return (min(times), max(times)) if times else None

    @property
    def time_source(self) -> str:
        return "; ".join(dict.fromkeys(file.time_source or "unknown" for file in self.files))


@dataclass(frozen=True)
class Footage:
    """`unreadable` has a message for each of the `paths` that is in no recording."""

    paths: list[Path]
    recordings: list[Recording]
    unreadable: list[str]

    @cached_property
    def root(self) -> str:
        return os.path.commonpath([Path(os.path.abspath(path)).parent for path in self.paths])

    def name(self, path: Path) -> str:
        """What a file is called in the results, which should not give away the user's folders."""
        return os.fsencode(Path(os.path.abspath(path)).relative_to(self.root).as_posix()).decode(errors="replace")


def read_footage(sources: Sequence[Path], gpx_files: Sequence[Path], settings: SurveySettings) -> Footage:
    paths = _find(sources)
    clips, unreadable = [], []
    folders: dict[Path, list[Photo]] = {}
    for path in paths:
        try:
            if path.suffix.lower() in IMAGE_SUFFIXES:
                photo = read_photo(path)
                folders.setdefault(path.parent, []).append(photo)
            else:
                clips.append(read_clip(path, settings.time_lapse))
        except (UnreadableImage, UnreadableVideo) as error:
            unreadable.append(str(error))
    if not clips and not folders:
        raise UserError(unreadable[0])

    line_up_chapters(clips)
    recordings = _join(clips)
    for photos in folders.values():
        prefer_gps_time(photos)
        recordings.append(Recording(photos=sorted(photos, key=lambda photo: (photo.time is None, photo.time))))
    recordings.sort(key=lambda recording: (recording.span is None, recording.span))
    _apply_users_time(recordings, settings)
    for recording in recordings:
        _place_by_own_gps(recording, settings.max_gap)
    if gpx_files:
        _place_by_gpx(recordings, gpx_files, settings.max_gap)
    for recording in recordings:
        _note_missing_positions(recording)
    return Footage(paths, recordings, unreadable)


def _find(sources: Sequence[Path]) -> list[Path]:
    suffixes = IMAGE_SUFFIXES | VIDEO_SUFFIXES
    found: dict[Path, Path] = {}
    for source in sources:
        if source.is_dir():
            # An earlier survey's pictures are no footage.
            paths = [path for path in find_files(source, suffixes) if not (path.parent.parent / JOURNAL_NAME).exists()]
            if not paths:
                raise UserError(f"{source} holds no photos or videos: name the folder that the camera wrote.")
        elif not source.exists():
            raise UserError(f"{source} does not exist: check the path.")
        elif source.suffix.lower() in suffixes:
            paths = [source]
        else:
            remedy = "give it with --gpx" if source.suffix.lower() == ".gpx" else "name JPEG or MP4 files, for example"
            raise UserError(f"{source} is not a photo or a video: {remedy}.")
        found |= {path.resolve(): path for path in paths}
    return sorted(found.values(), key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))


def _join(clips: Sequence[Clip]) -> list[Recording]:
    recordings: list[Recording] = []
    latest: dict[object, Recording] = {}
    for clip in sorted(clips, key=lambda clip: clip.start):
        recording = latest.get(clip.camera)
        if not recording or abs(clip.start - recording.clips[-1].end) > JOIN_SECONDS:
            recording = latest[clip.camera] = Recording()
            recordings.append(recording)
        recording.clips.append(clip)
        recording.notes += clip.notes
    return recordings


def _apply_users_time(recordings: Sequence[Recording], settings: SurveySettings) -> None:
    """--start is the time of the first frame; the other recordings keep their distance from it."""
    shift, first = settings.offset, recordings[0]
    if settings.start:
        if len(recordings) > 1 and not recordings[-1].span:
            name = recordings[-1].files[0].path
            raise UserError(f"{name} has no time, so --start cannot place it among the others: survey it on its own.")
        if not first.span and first.photos:
            raise UserError(f"{first.photos[0].path} has no time, and --start gives only the first: leave it out.")
        shift = to_seconds(settings.start) - (first.span[0] if first.span else first.clips[0].start)
    elif not shift:
        return
    option = "--start" if settings.start else "--offset"
    for file in (file for recording in recordings for file in recording.files):
        if isinstance(file, Clip) and (file.time_source or settings.start):
            file.clock = file.clock.shifted(shift)
        elif isinstance(file, Photo) and file.time is not None:
            file.time += shift
        else:
            continue
        file.time_source = f"{option} ({shift:+.1f} s from {file.time_source})" if file.time_source else option


def _track(rows: Sequence[tuple[float, float, float]], max_gap: float, notes: list[str]) -> Track:
    fixes = Fixes.from_rows(rows)
    fixes = fixes[fixes.believable()]
    if dropped := len(rows) - len(fixes):
        notes.append(f"{dropped} of {len(rows)} GPS fixes were dropped as empty, stale or jumps.")
    return Track(fixes, max_gap)


def _place_by_own_gps(recording: Recording, max_gap: float) -> None:
    if dropped := drop_wrong_positions(recording.photos):
        recording.notes.append(f"The positions of {dropped} photos were dropped as stale or jumps.")
    if any(photo.place for photo in recording.photos):
        recording.track, recording.position_source = track_through(recording.photos), "the photos' geotags"
    elif kind := next((clip.gps_kind for clip in recording.clips if clip.gps_kind), ""):
        rows = [
            (clip.clock(fix.video_time), fix.latitude, fix.longitude) for clip in recording.clips for fix in clip.fixes
        ]
        recording.track = _track(rows, max_gap, recording.notes)
        recording.position_source = (
            f"{kind} GPS in the video" if recording.track.routes else f"none: no {kind} GPS lock"
        )


def _place_by_gpx(recordings: Sequence[Recording], gpx_files: Sequence[Path], max_gap: float) -> None:
    notes: list[str] = []
    track = _track([row for path in gpx_files for row in read_gpx(path)], max_gap, notes)
    name = ", ".join(path.name for path in gpx_files)
    if not track.routes:
        raise UserError(f"{name} has no two good fixes within {max_gap:g} s: check the track, or raise --max-gap.")
    misses = []
    for recording in recordings:
        path, span = recording.files[0].path, recording.span
        if span is None and recording.position_source == "none":
            remedy = (
                "give the time of its first frame with --start" if recording.clips else "use the camera's originals"
            )
            raise UserError(f"{path} does not say when it was taken, so {name} cannot place it: {remedy}.")
        if span is None:
            recording.notes.append(f"It has no time, so {name} was not used.")
        elif miss := _miss(span, track):
            misses.append(f"{path} and {name} do not overlap: by {recording.time_source}, the footage {miss}")
            recording.notes.append(f"{name} was not used: the footage {miss}.")
        else:
            recording.track, recording.position_source, recording.notes = track, name, list(notes)
            for photo in recording.photos:
                own = photo.place and Place(photo.place.longitude, photo.place.latitude)
                photo.place = (None if photo.time is None else track.locate(photo.time)) or own
    if misses and not any(recording.track is track for recording in recordings):
        raise UserError(f"{misses[0]}. Check that they belong together, then set the time with --start or --offset.")


def _miss(span: tuple[float, float], track: Track) -> str:
    """How far footage lies from the nearest part of a track, or nothing if they overlap."""
    start, end = span
    nearest = min(track.routes, key=lambda route: max(route.times[0] - end, start - route.times[-1]))
    first, last = nearest.times[0], nearest.times[-1]
    if end < first:
        return f"ends {format_duration(first - end)} before the track starts, at {format_time(first)}"
    if start > last:
        return f"starts {format_duration(start - last)} after the track ends, at {format_time(last)}"
    return ""


def _note_missing_positions(recording: Recording) -> None:
    if missing := sum(photo.place is None for photo in recording.photos):
        recording.notes.append(f"{missing} of {len(recording.photos)} photos have no position.")
    if recording.clips:
        start, end = recording.clips[0].start, recording.clips[-1].end
        seconds = end - start - recording.track.seconds_covered(start, end)
        if seconds > 1:
            recording.notes.append(f"{format_duration(seconds)} of {format_duration(end - start)} have no position.")
