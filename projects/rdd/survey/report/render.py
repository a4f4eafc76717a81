"""report.html: one page that opens from disk, with the pictures beside it."""

from collections.abc import Sequence
from typing import Any

from rdd.survey.footage.recordings import Footage, Recording
from rdd.survey.report.page.document import fill_page
from rdd.survey.report.page.gaps import describe_gaps
from rdd.survey.report.results import SurveyResults
from rdd.survey.times import format_duration, format_time


def render_report(results: SurveyResults, spacing: float) -> str:
    return fill_page(results, spacing)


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
