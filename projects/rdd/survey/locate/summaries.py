"""What the command and the report say of a recording."""

from collections.abc import Sequence
from typing import Any

from rdd.survey.footage.recordings import Footage, Recording
from rdd.survey.locate.gaps import describe_gaps
from rdd.survey.times import format_duration, format_time


def describe_recording(footage: Footage, recording: Recording) -> dict[str, Any]:
    names, span = [footage.name(file.path) for file in recording.files], recording.span
    return {
        "name": _summarise(names, "photos" if recording.photos else "videos"),
        "start": format_time(span[0]) if span else "",
        "duration": format_duration(span[1] - span[0]) if span else "",
        "time_source": recording.time_source,
        "position_source": recording.position_source,
        "notes": recording.notes,
        "gaps": describe_gaps(footage, recording),
    }


def _summarise(names: Sequence[str], kind: str) -> str:
    return names[0] if len(names) == 1 else f"{len(names)} {kind}, {names[0]} to {names[-1]}"
