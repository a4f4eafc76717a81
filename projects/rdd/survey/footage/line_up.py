"""Sets the clocks of clips by those of their neighbours."""

from collections.abc import Sequence
from itertools import pairwise

from rdd.survey.footage.clips import STAMP_JITTER_SECONDS, Clip, Clock
from rdd.survey.footage.naming import gopro_chapter, time_in_name
from rdd.survey.footage.time_source import TimeSource
from rdd.survey.gps.fixes import split


def line_up(clips: Sequence[Clip]) -> None:
    _distrust_shared_creation_times(clips)
    runs = [run for chapters in _gopro_videos(clips) for run in _unbroken_runs(chapters)]
    _set_by_gps_time_of_others(clips)
    for run in runs:
        chain_chapters([clip for _, clip in run])
        for (_, before), (_, clip) in pairwise(run):
            clip.follows = before
        number, first = run[0]
        if number > 1 and not first.time_source:
            first.timeless = f"is chapter {number} of a video whose chapter {number - 1} is missing"


def chain_chapters(chapters: Sequence[Clip]) -> None:
    """Sets the chapters' clocks end to end, starting from the first with GPS time, or else from the first."""
    anchor = next((index for index, clip in enumerate(chapters) if clip.time_source is TimeSource.GPS), 0)
    for before, clip in pairwise(chapters[anchor:]):
        if clip.time_source is not TimeSource.GPS:
            clip.clock, clip.time_source = Clock.steady(before.end, before.clock.rate), before.time_source
        elif clip.camera_time and abs(clip.start - before.end) <= STAMP_JITTER_SECONDS:
            # Chapters meet exactly. An overlap that comes from the stamps' jitter would cost frames.
            clip.clock = clip.clock.shifted(before.end - clip.start)
    for after, clip in pairwise(chapters[anchor::-1]):
        start = after.start - after.clock.rate * clip.duration
        clip.clock, clip.time_source = Clock.steady(start, after.clock.rate), after.time_source


def _distrust_shared_creation_times(clips: Sequence[Clip]) -> None:
    """Uses the names' times if several clips share a creation time: that comes from copying, or from the firmware."""
    sharing: dict[object, list[Clip]] = {}
    for clip in clips:
        if clip.camera_time:
            sharing.setdefault((clip.camera, clip.camera_time), []).append(clip)
    for group in sharing.values():
        if len({time_in_name(clip.path) for clip in group} - {None}) > 1:
            for clip in group:
                clip.go_by_name()
        elif len(group) > 1 and not any(
            gopro_chapter(clip.path) or clip.time_source is TimeSource.GPS for clip in group
        ):
            group[0].notes.append(
                f"{len(group)} clips have the same creation time as {group[0].path.name}, and are taken to start "
                "together. If they follow each other, survey each on its own with --start."
            )


def _gopro_videos(clips: Sequence[Clip]) -> list[list[tuple[int, Clip]]]:
    """The numbered chapters of each video, except from camera models that give each chapter its own time."""
    videos: dict[object, list[tuple[int, Clip]]] = {}
    for clip in clips:
        if chapter := gopro_chapter(clip.path):
            videos.setdefault((clip.path.parent, chapter[0]), []).append((chapter[1], clip))
    sharing = [chapters for chapters in videos.values() if not _have_own_times([clip for _, clip in chapters])]
    for number, clip in (chapter for chapters in sharing for chapter in chapters):
        if number > 1:
            clip.state_start(None, None)
    return [sorted(chapters, key=lambda chapter: chapter[0]) for chapters in sharing]


def _have_own_times(chapters: Sequence[Clip]) -> bool:
    return len({clip.camera_time for clip in chapters} - {None}) == len(chapters) > 1


def _unbroken_runs(chapters: list[tuple[int, Clip]]) -> list[list[tuple[int, Clip]]]:
    return [chapters[run] for run in split([after - before != 1 for (before, _), (after, _) in pairwise(chapters)])]


def _set_by_gps_time_of_others(clips: Sequence[Clip]) -> None:
    """Corrects clips without GPS time, as from a tunnel, by the clock error of the camera's other clips."""
    errors = {clip: clip.start - clip.stated for clip in clips if clip.time_source is TimeSource.GPS and clip.stated}
    for clip in clips:
        if clip.goes_by_camera and (other := clip.nearest_on_same_clock(errors)):
            clip.clock, clip.time_source = clip.clock.shifted(errors[other]), TimeSource.OTHER_CLIPS
