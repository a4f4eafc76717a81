"""report.html: one page that opens from disk, with the pictures beside it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rdd.io.drawing import class_colour
from rdd.survey.footage.recordings import Footage, Recording
from rdd.survey.report.page.gaps import describe_gaps
from rdd.survey.report.results import SurveyResults, csv_lines, describe
from rdd.survey.roads.stretches import CONDITIONS, points
from rdd.survey.settings import SurveySettings
from rdd.survey.times import format_duration, format_time

PAGE = Path(__file__).parent / "page"


def render_report(key: str, footage: Footage, results: SurveyResults, settings: SurveySettings) -> str:
    """`key` tells this survey's rejections from another's in the browser's storage."""
    classes = [
        {"name": name, "description": describe(name), "points": points(name), "colour": class_colour(index)}
        for index, name in enumerate(results.classes)
    ]
    data = {
        "key": key,
        "classes": classes,
        "conditions": CONDITIONS,
        "defects": results.defects,
        "stretches": results.stretches,
        "scoredLengths": results.scored_lengths,
        "csv": csv_lines(results.defects),
    }
    environment = Environment(loader=FileSystemLoader(PAGE), autoescape=True, undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    recordings = [describe_recording(footage, recording) for recording in footage.recordings]
    # Messages name files as the user typed them, which a report that is passed on should not.
    paths = {str(path): footage.name(path) for path in footage.paths}
    problems = [
        next((name + problem.removeprefix(path) for path, name in paths.items() if problem.startswith(path)), problem)
        for problem in results.problems
    ]
    return environment.get_template("report.html").render(
        data=data,
        recordings=recordings,
        problems=problems,
        samples=results.samples,
        model=" and ".join(results.models),
        settings=settings,
    )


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
