"""The results as GeoJSON and CSV files."""

import csv
import json
from collections.abc import Iterable, Mapping, Sequence
from io import StringIO
from typing import Any

from rdd.io.spreadsheet import as_text
from rdd.survey.report.features import Feature
from rdd.survey.report.results import SurveyResults
from rdd.survey.roads.findings import REJECTED, REPAIRED

DEFECTS, STRETCHES = "defects.geojson", "stretches.geojson"
COLUMNS = (
    *("id", "class", "description", "score", "camera_latitude", "camera_longitude", "stretch"),
    *("time", "source", "video_time", "sightings", "picture", "passes"),
    *("street", "road_id", "chainage_m", "length_m", "area_m2", "size", "weight", "change"),
    *("status", "detected_class"),
)
STRETCH_COLUMNS = (
    *("id", "street", "road_id", "direction", "route", "from_m", "to_m", "length_m"),
    *("condition", "score", "earlier_score", "rank", "defects"),
)
STREET_COLUMNS = ("rank", "street", "length_m", "driven_m", "defects", "score", "earlier_score")


def result_files(results: SurveyResults, compared: bool) -> dict[str, str | None]:
    """Each file's text, or None where this survey has no such file."""
    defects = open_defects(results.defects)
    rows = (defect["properties"] | coordinates(defect) | {"survey": results.survey_id} for defect in defects)
    counts = [f"count_{name}" for name in results.classes]
    return {
        DEFECTS: geojson(defects),
        STRETCHES: geojson(results.stretches),
        "changes.geojson": geojson(results.changes) if compared else None,
        "defects.csv": csv_text([*COLUMNS, "latitude", "longitude", "survey"], rows),
        "stretches.csv": csv_text([*STRETCH_COLUMNS, *counts], (each["properties"] for each in results.stretches)),
        "streets.csv": csv_text(STREET_COLUMNS, results.streets) if results.streets else None,
    }


def open_defects(defects: Iterable[Feature]) -> list[Feature]:
    return [defect for defect in defects if defect["properties"].get("status") not in (REJECTED, REPAIRED)]


def coordinates(defect: Feature) -> dict[str, float | None]:
    longitude, latitude = defect["geometry"]["coordinates"][:2] if defect["geometry"] else (None, None)
    return {"latitude": latitude, "longitude": longitude}


def geojson(features: Iterable[Feature]) -> str:
    lines = ",\n".join(map(json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode, features))
    return f'{{"type": "FeatureCollection", "features": [\n{lines}\n]}}\n'


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """The byte-order mark makes Excel read UTF-8."""
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    for row in rows:
        writer.writerow([as_text(cell) if isinstance(cell := row[name], str) else cell for name in columns])
    return "\ufeff" + text.getvalue()
