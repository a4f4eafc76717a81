"""The results as GeoJSON and CSV files."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

from rdd.errors import UserError
from rdd.io.atomic import atomic_path
from rdd.io.spreadsheet import as_text
from rdd.survey.exports.features import DEFECT_FIELDS, STREET_FIELDS, Feature, parts_of
from rdd.survey.exports.results import SurveyResults

DEFECT_COLUMNS = (*DEFECT_FIELDS, "latitude", "longitude", "survey")
AGAIN_COLUMNS = (
    *("stretch", "street", "direction", "route", "from_m", "to_m", "length_m", "reason"),
    *("start_latitude", "start_longitude", "end_latitude", "end_longitude"),
)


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
    again = [_to_drive(each) for each in results.stretches if each["properties"]["reason"]]
    yield "drive_again.csv", csv_text(AGAIN_COLUMNS, again) if again else None


def _to_drive(stretch: Feature) -> dict[str, Any]:
    parts = parts_of(stretch["geometry"])
    ends = dict(zip(AGAIN_COLUMNS[-4:], (*parts[0][0][::-1], *parts[-1][-1][::-1]), strict=True))
    return stretch["properties"] | ends | {"stretch": stretch["properties"]["id"]}


def coordinates(defect: Feature) -> dict[str, float | None]:
    longitude, latitude = defect["geometry"]["coordinates"][:2] if defect["geometry"] else (None, None)
    return {"latitude": latitude, "longitude": longitude}


def geojson(features: Iterable[Feature]) -> str:
    lines = ",\n".join(map(json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode, features))
    return f'{{"type": "FeatureCollection", "features": [\n{lines}\n]}}\n'


def csv_text(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> str:
    """A CSV file's text, with a byte-order mark so that Excel reads it as UTF-8."""
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    for row in rows:
        writer.writerow([as_text(cell) if isinstance(cell := row[name], str) else cell for name in columns])
    return "\ufeff" + text.getvalue()


@contextmanager
def new_file(path: Path, option: str, formats: Sequence[str]) -> Iterator[tuple[Path, str]]:
    """Yields a path to write to, and the format. An existing file is refused, since people fill these files in."""
    if (suffix := path.suffix.lower()) not in formats:
        raise UserError(f"{option} {path} has no known ending: choose from {', '.join(formats)}.")
    if path.exists():
        raise UserError(f"{path} already exists, and may hold someone's entries: move it away or choose another name.")
    with atomic_path(path) as partial:
        yield partial, suffix
