"""The results as GeoJSON and CSV files."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import StringIO
from typing import Any

from rdd.io.spreadsheet import as_text
from rdd.survey.exports.features import DEFECT_FIELDS, STREET_FIELDS, Feature
from rdd.survey.exports.results import SurveyResults

DEFECT_COLUMNS = (*DEFECT_FIELDS, "latitude", "longitude", "survey")


def export_files(results: SurveyResults) -> Iterator[tuple[str, str | None]]:
    """Each file's name and text, or None where this survey has no such file."""
    defects, streets = results.open_defects, [each["properties"] for each in results.streets]
    rows = (defect["properties"] | coordinates(defect) | {"survey": results.survey_id} for defect in defects)
    yield "defects.geojson", geojson(defects)
    yield "defects.csv", csv_text(DEFECT_COLUMNS, rows)
    yield "stretches.geojson", geojson(results.stretches)
    yield "stretches.csv", csv_text(list(results.stretch_fields), (each["properties"] for each in results.stretches))
    yield "streets.csv", csv_text(list(STREET_FIELDS), streets) if streets else None
    yield "changes.geojson", geojson(results.changes) if results.is_compared else None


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
