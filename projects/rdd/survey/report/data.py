"""What the page's scripts are given."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import shapely

from rdd.io.drawing import class_colour
from rdd.io.spreadsheet import NEEDS_MARK
from rdd.survey.analysis.analysing import Analysis
from rdd.survey.analysis.defects import Defect
from rdd.survey.analysis.rating import BANDS
from rdd.survey.analysis.streets import Street
from rdd.survey.analysis.stretches import Stretch, ranks
from rdd.survey.exports.features import Feature, defect_feature, describe, street_feature, stretch_feature
from rdd.survey.exports.results import SurveyResults
from rdd.survey.exports.revisions import class_code

Columns = dict[str, list[Any]]
# Of a defect's properties, those that the page shows.
SHOWN = (
    *("id", "class", "detected_class", "status", "score", "sightings", "weight", "size", "area_m2", "length_m"),
    *("stretch", "street", "street_id", "road_id", "chainage_m", "from_m", "to_m", "side", "change"),
    *("time", "source", "video_time", "picture", "picture_box", "frame", "box"),
)
OF_EARLIER = ("earlier_id", "earlier_time", "earlier_picture", "earlier_picture_box", "earlier_frame", "earlier_box")
NOT_SHOWN = ("line", "road_class", "width_m", "seen_m", "potholes", "earlier_score")
# A line is drawn to within this many degrees, which is 20 cm.
TOLERANCE = 2e-6


def page_data(results: SurveyResults) -> dict[str, Any]:
    """`missing` has the earlier survey's defects that are not in this one."""
    changes = {change["properties"]["id"]: change for change in results.changes}
    defects = [changes.pop(defect["properties"]["id"], defect) for defect in results.defects]
    names = SHOWN + OF_EARLIER * results.is_compared
    return {
        "editions": results.editions,
        "changedIn": results.changed_in,
        "correctedAt": results.corrected_at,
        "days": days_of(results.recordings),
        "earlierDays": days_of(results.earlier_recordings),
        "classes": describe_classes(results.classes),
        "conditions": BANDS,
        "network": asdict(results.summary),
        "defects": _point_columns(defects, names),
        "missing": _point_columns(list(changes.values()), names),
        "isCompared": results.is_compared,
        "stretches": _line_columns(results.stretches),
        "roads": _line_columns(results.roads),
        "streets": _columns(_properties(results.streets)),
        "streetPictures": _columns(results.street_pictures),
        "gaps": [gap for recording in results.recordings for gap in recording.get("gaps", [])],
        "formula": NEEDS_MARK.pattern,
    }


def changed_rows(analysis: Analysis, touched: Sequence[Defect | Stretch | Street]) -> dict[str, Any]:
    """The rows that a page needs, on top of `page_data`, after some corrections."""
    stretches = [each for each in touched if isinstance(each, Stretch)]
    stretch_of = {defect: stretch for stretch in stretches for defect in stretch.defects}
    defects = [defect_feature(each, stretch_of.get(each)) for each in touched if isinstance(each, Defect)]
    return {
        "defects": _point_columns(defects, SHOWN),
        "stretches": _columns(_properties(stretch_feature(each, None, analysis.classes) for each in stretches)),
        "streets": _columns(_properties(street_feature(each, None) for each in touched if isinstance(each, Street))),
        "stretchRanks": ranks([each.score for each in analysis.stretches]),
        "streetRanks": {
            each.id: rank
            for each, rank in zip(analysis.streets, ranks([each.score for each in analysis.streets]), strict=True)
        },
        "network": asdict(analysis.summary),
    }


def days_of(recordings: Iterable[dict[str, Any]]) -> list[str]:
    return sorted({recording["start"][:10] for recording in recordings if recording["start"]})


def describe_classes(names: Sequence[str]) -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "code": class_code(name),
            "description": describe(name),
            "title": name if describe(name) == name else describe(name).capitalize(),
            "colour": f"rgb{class_colour(index)}",
        }
        for index, name in enumerate(names)
    ]


def _properties(features: Iterable[Feature]) -> list[dict[str, Any]]:
    return [feature["properties"] for feature in features]


def _columns(rows: Sequence[dict[str, Any]], names: Iterable[str] = ()) -> Columns:
    return {
        name: [row.get(name) for row in rows] for name in names or (rows[0] if rows else ()) if name not in NOT_SHOWN
    }


def _point_columns(features: Sequence[Feature], names: Iterable[str]) -> Columns:
    positions = [each["geometry"] and each["geometry"]["coordinates"] for each in features]
    columns = _columns(_properties(features), names)
    # As text, a box is quicker for the browser to take in, and only those on the screen are unpacked.
    for name in (name for name in columns if name.endswith("box")):
        columns[name] = [box and "{:.3f} {:.3f} {:.3f} {:.3f}".format(*box).replace("0.", ".") for box in columns[name]]
    return columns | {"position": positions}


def _line_columns(features: Sequence[Feature]) -> Columns:
    return _columns(_properties(features)) | {"geometry": [_thinned(each["geometry"]) for each in features]}


def _thinned(line: dict[str, Any]) -> dict[str, Any]:
    if line["type"] != "LineString" or len(line["coordinates"]) < 3:
        return line
    simple = shapely.simplify(shapely.linestrings(np.array(line["coordinates"])), TOLERANCE)
    return line | {"coordinates": shapely.get_coordinates(simple).tolist()}
