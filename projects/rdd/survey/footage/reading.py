"""From the user's arguments to recordings, each with the time and the positions that its files state."""

from collections.abc import Sequence
from pathlib import Path

from rdd.errors import UserError
from rdd.io.images import IMAGE_SUFFIXES, UnreadableImage
from rdd.io.video import UnreadableVideo
from rdd.survey.footage.clips import Clip, read_clip
from rdd.survey.footage.finding import expand, find_footage
from rdd.survey.footage.line_up import line_up
from rdd.survey.footage.own_gps import (
    UNDATED,
    advice_on_exiftool,
    fit_log_into_clip,
    read_gps_inside,
    read_tracks_beside,
    take_log,
)
from rdd.survey.footage.photos import Photo, read_photo, set_clock_by_gps
from rdd.survey.footage.placing import place, require_overlap
from rdd.survey.footage.recordings import Footage, Recording, join_clips
from rdd.survey.footage.syncing import has_clock_to_find
from rdd.survey.footage.time_source import TimeSource
from rdd.survey.gps.formats import read_log
from rdd.survey.gps.log import GpsLog
from rdd.survey.gps.sources import join_logs
from rdd.survey.settings import SurveySettings
from rdd.survey.times import to_seconds


def read_footage(sources: Sequence[Path], tracks: Sequence[Path], settings: SurveySettings) -> Footage:
    paths = find_footage(sources)
    logs = {path: read_log(path) for track in tracks for path in expand(track)}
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

    shared_logs = _read_own_gps(clips, logs)
    line_up(clips)
    for clip in clips:
        fit_log_into_clip(clip)
    recordings = join_clips(clips)
    for photos in folders.values():
        notes = set_clock_by_gps(photos)
        in_order = sorted(photos, key=lambda photo: (photo.time is None, photo.time))
        recordings.append(Recording(photos=in_order, source_notes=notes))
    recordings.sort(key=lambda recording: (recording.span is None, recording.span))
    _apply_users_time(recordings, settings)

    given = join_logs(shared_logs, settings.max_gap) if shared_logs else None
    for recording in recordings:
        place(recording, given, settings.max_gap)
    if not any(map(has_clock_to_find, recordings)):
        require_overlap(recordings, given)
    _suggest_exiftool(recordings)
    return Footage(paths, recordings, unreadable, given)


def _read_own_gps(clips: Sequence[Clip], given: dict[Path, GpsLog]) -> list[GpsLog]:
    """Reads each clip's own GPS. Returns the given tracks that apply to all footage, not to one clip."""
    shared = []
    for clip in clips:
        read_gps_inside(clip)
    for path, log in given.items():
        namesakes = [clip for clip in clips if clip.path.stem.lower() == path.stem.lower()]
        owners = [clip for clip in namesakes if clip.path.parent.samefile(path.parent)] or namesakes or clips
        if len(owners) == 1 and (log.in_video_time or (namesakes and log.by_camera and not owners[0].fixes)):
            take_log(owners[0], log)
        elif log.undated:
            raise UserError(f"{path} {UNDATED}.")
        elif log.in_video_time:
            raise UserError(
                f"{path} counts the seconds of one clip and has no clock time: "
                "put it beside that clip, under the clip's name."
            )
        else:
            shared.append(log)
    read_tracks_beside(clips, list(given))
    return shared


def _apply_users_time(recordings: Sequence[Recording], settings: SurveySettings) -> None:
    """Applies --start or --offset. --start is the time of the first frame; all other recordings shift with it."""
    shift, first = settings.offset, recordings[0]
    if settings.start:
        if len(recordings) > 1 and not recordings[-1].span:
            name = recordings[-1].files[0].path
            raise UserError(f"{name} has no time, so --start cannot place it among the others: survey it on its own.")
        if not first.span and first.photos:
            raise UserError(
                f"{first.photos[0].path} has no time, and --start gives only the first photo's: leave out --start."
            )
        shift = to_seconds(settings.start) - (first.span[0] if first.span else first.clips[0].start)
    if shift is None:
        return
    option = "--start" if settings.start else "--offset"
    for recording in recordings:
        recording.users_shift = (option, shift) if recording.span else None
        for clip in recording.clips:
            if clip.time_source or settings.start:
                clip.clock, clip.set_by_user = clip.clock.shifted(shift), True
                clip.time_source = clip.time_source or TimeSource.START_OPTION
        for photo in recording.photos:
            photo.time = None if photo.time is None else photo.time + shift


def _suggest_exiftool(recordings: Sequence[Recording]) -> None:
    for recording in recordings:
        if not recording.offered and any(not (clip.phone or clip.gps_source) for clip in recording.clips):
            recording.source_notes += advice_on_exiftool()
            return
