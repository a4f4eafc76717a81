"""The findings as GeoJSON features (RFC 7946) and as a table."""

import csv
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from io import StringIO
from itertools import pairwise
from typing import Any

import numpy as np

from rdd.classes import DESCRIPTIONS, canonical_name
from rdd.io.spreadsheet import as_text
from rdd.survey.defects.record import SurveyRecord
from rdd.survey.footage.recordings import Footage
from rdd.survey.gps.fixes import split
from rdd.survey.gps.track import Route
from rdd.survey.roads.coverage import Coverage
from rdd.survey.roads.stretches import Stretch, Stretches, points
from rdd.survey.settings import SurveySettings
from rdd.survey.times import format_time

Feature = dict[str, Any]
COLUMNS = (
    *("id", "class", "description", "score", "camera_latitude", "camera_longitude", "stretch"),
    *("time", "source", "video_time", "sightings", "picture"),
)


@dataclass(frozen=True)
class SurveyResults:
    """`samples` counts the pictures looked at. `problems` has a message for each file that was not read to its end."""

    defects: list[Feature]
    stretches: list[Feature]
    scored_lengths: list[float | None]
    classes: Sequence[str]
    models: list[str]
    samples: int
    problems: list[str]
    survey_id: str = ""
    roads: list[Feature] = field(default_factory=list)
    streets: list[dict[str, Any]] = field(default_factory=list)
    changes: list[Feature] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def describe(class_name: str) -> str:
    return DESCRIPTIONS.get(canonical_name(class_name), class_name)


def compile_results(
    footage: Footage, record: SurveyRecord, classes: Sequence[str], settings: SurveySettings
) -> SurveyResults:
    """Places what was found by the footage's present clocks and tracks, and ranks the stretches."""
    coverage, looks = Coverage(footage.recordings, settings.spacing), record.looks()
    views: dict[Route, list[float]] = {route: [] for route in coverage.routes}
    for file, video_times in looks.items():
        recording = footage.recording_of[file]
        for look in video_times:
            if on_route := coverage.find(recording, recording.moment(file, look)[1]):
                views[on_route[0]].append(on_route[1])
    stretches = Stretches(views, settings.stretch_length, settings.spacing)

    features = []
    for number, (file, defect) in enumerate(record.defects(), 1):
        recording, name, video_time = footage.recording_of[file], classes[defect.best.label], defect.best.video_time
        video_time = video_time and round(video_time, 3)  # as its look is stored
        time, place = recording.moment(file, video_time)
        on_route = coverage.find(recording, place)
        if stretch := on_route and stretches.at(*on_route):
            stretch.counts[name] += 1
        properties = {
            "id": number,
            "class": name,
            "description": describe(name),
            "score": round(defect.score, 3),
            "camera_latitude": place and place.latitude,
            "camera_longitude": place and place.longitude,
            "stretch": stretch and stretch.number,
            "time": None if time is None else format_time(time, "milliseconds"),
            "source": footage.name(file.path),
            "video_time": video_time,
            "sightings": defect.sightings,
            "picture": defect.picture,
            "weight": points(name),
            "detected_class": name,
        } | dict.fromkeys(("street", "road_id", "chainage_m", "length_m", "area_m2", "size", "change", "status"))
        geometry = place and {"type": "Point", "coordinates": [place.longitude, place.latitude]}
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    stretches.rank()
    return SurveyResults(
        features,
        [_stretch_feature(stretch, classes) for stretch in stretches.all],
        [stretch.scored_length for stretch in stretches.all],
        classes,
        list(dict.fromkeys(scan.model for scan in record.scans)),
        sum(map(len, looks.values())),
        footage.unreadable + list(record.problems().values()),
        next(record.journal.entries())["key"],
    )


def _stretch_feature(stretch: Stretch, classes: Sequence[str]) -> Feature:
    seen = stretch.score is not None
    properties = {
        "id": stretch.number,
        "route": stretch.route_number,
        "from_m": round(stretch.start, 1),
        "to_m": round(stretch.end, 1),
        "length_m": round(stretch.end - stretch.start, 1),
        "condition": stretch.condition,
        "score": stretch.score,
        "rank": stretch.rank,
        "defects": stretch.counts.total() if seen else None,
        **dict.fromkeys(("street", "road_id", "earlier_score")),
    } | {f"count_{name}": stretch.counts[name] if seen else None for name in classes}
    return {
        "type": "Feature",
        "geometry": _line(stretch.route.line(stretch.start, stretch.end)),
        "properties": properties,
    }


def _line(positions: np.ndarray) -> dict[str, Any]:
    """A line that crosses the antimeridian is cut there, or maps would draw it around the world."""
    parts = [positions[run].tolist() for run in split(np.abs(np.diff(positions[:, 0])) > 180)]
    if len(parts) == 1:
        return {"type": "LineString", "coordinates": parts[0]}
    for before, after in pairwise(parts):
        (longitude, latitude), next_latitude = before[-1], after[0][1]
        edge, middle = float(np.copysign(180, longitude)), round((latitude + next_latitude) / 2, 7)
        before.append([edge, middle])
        after.insert(0, [-edge, middle])
    return {"type": "MultiLineString", "coordinates": parts}


def geojson(features: Iterable[Feature]) -> str:
    lines = ",\n".join(json.dumps(feature, ensure_ascii=False, allow_nan=False) for feature in features)
    return f'{{"type": "FeatureCollection", "features": [\n{lines}\n]}}\n'


def csv_lines(defects: Iterable[Feature]) -> list[str]:
    """The header and a line for each defect. The byte-order mark makes Excel read UTF-8."""
    rows = ([defect["properties"][column] for column in COLUMNS] for defect in defects)
    return ["\ufeff" + _csv_line(COLUMNS), *map(_csv_line, rows)]


def _csv_line(cells: Iterable[object]) -> str:
    line = StringIO()
    csv.writer(line).writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return line.getvalue()
