"""When and where a recording has no position."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any

from rdd.survey.footage.recordings import Footage, Recording
from rdd.survey.gps.track import Place
from rdd.survey.times import format_duration, format_time

SHORTEST_SECONDS = 1
# How far outside a gap its neighbouring positions are read.
MARGIN_SECONDS = 0.01


def describe_gaps(footage: Footage, recording: Recording) -> list[dict[str, Any]]:
    """`ends` has the last position before a gap and the first after it, where they were filmed.

    A recording without any position has no gaps: its notes say so.
    """
    gaps = _between_photos(footage, recording) if recording.photos else _in_video(footage, recording)
    return [gap for gap in gaps if any(gap["ends"])]


def _in_video(footage: Footage, recording: Recording) -> Iterator[dict[str, Any]]:
    clips = recording.clips
    first, last = clips[0].start, clips[-1].end
    bounds = [time for route in recording.track.routes for time in route.times[[0, -1]].tolist()]
    bounds += [time for span in recording.frozen for time in span]
    times = sorted({first, last, *(time for time in bounds if first < time < last)})
    for lost, run in groupby(pairwise(times), lambda span: recording.locate(sum(span) / 2) is None):
        parts = list(run)
        start, end = parts[0][0], parts[-1][1]
        if lost and end - start > SHORTEST_SECONDS:
            clip = clips[max(0, bisect_right(clips, start, key=lambda clip: clip.start) - 1)]
            before = recording.locate(start - MARGIN_SECONDS) if start > first else None
            after = recording.locate(end + MARGIN_SECONDS) if end < last else None
            yield {
                "time": format_time(start) if clip.time_source else None,
                "length": format_duration(end - start),
                "source": footage.name(clip.path),
                "video_time": round((start - clip.start) * clip.duration / (clip.seconds or 1), 1),
                "ends": [_position(before), _position(after)],
            }


def _between_photos(footage: Footage, recording: Recording) -> Iterator[dict[str, Any]]:
    runs = [list(run) for _, run in groupby(recording.photos, lambda photo: photo.place is None)]
    for before, run, after in zip([None, *runs], runs, [*runs[1:], None], strict=False):
        if run[0].place is None:
            yield {
                "time": None if run[0].time is None else format_time(run[0].time),
                "length": "1 photo" if len(run) == 1 else f"{len(run)} photos",
                "source": footage.name(run[0].path),
                "video_time": None,
                "ends": [_position(before[-1].place if before else None), _position(after[0].place if after else None)],
            }


def _position(place: Place | None) -> list[float] | None:
    return [place.longitude, place.latitude] if place else None
