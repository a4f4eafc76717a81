"""What the page's scripts are given."""

from collections.abc import Sequence
from typing import Any

from rdd.io.drawing import class_colour
from rdd.io.spreadsheet import NEEDS_MARK
from rdd.survey.analysis.points import points
from rdd.survey.analysis.rating import BANDS
from rdd.survey.exports.features import Feature, describe
from rdd.survey.exports.files import DEFECT_COLUMNS
from rdd.survey.exports.results import SurveyResults
from rdd.survey.exports.revisions import class_code


def page_data(results: SurveyResults) -> dict[str, Any]:
    """`missing` has the earlier survey's defects that are not in this one."""
    present = {defect["properties"]["id"] for defect in results.defects}
    missing = [change for change in results.changes if change["properties"]["id"] not in present]
    return {
        "key": results.survey_id,
        "editions": results.editions,
        "changedIn": results.changed_in,
        "correctedAt": results.corrected_at,
        "classes": [_describe_class(index, name) for index, name in enumerate(results.classes)],
        "conditions": BANDS,
        "defects": _point_columns(results.defects),
        "missing": _point_columns(missing),
        "isCompared": results.is_compared,
        "stretches": _line_columns(results.stretches),
        "scoredLengths": results.scored_lengths,
        "roads": _line_columns(results.roads),
        "streets": [street["properties"] for street in results.streets],
        "gaps": [gap for recording in results.recordings for gap in recording.get("gaps", [])],
        "csv": {"columns": DEFECT_COLUMNS, "formula": NEEDS_MARK.pattern},
    }


def _describe_class(index: int, name: str) -> dict[str, Any]:
    description = describe(name)
    return {
        "name": name,
        "code": class_code(name),
        "description": description,
        "title": name if description == name else description.capitalize(),
        "points": points(name),
        "colour": f"rgb{class_colour(index)}",
    }


def _columns(features: Sequence[Feature]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for feature in features for name in feature["properties"])
    return {name: [feature["properties"].get(name) for feature in features] for name in names}


def _point_columns(features: Sequence[Feature]) -> dict[str, list[Any]]:
    return _columns(features) | {
        "position": [each["geometry"] and each["geometry"]["coordinates"] for each in features]
    }


def _line_columns(features: Sequence[Feature]) -> dict[str, list[Any]]:
    return _columns(features) | {"geometry": [feature["geometry"] for feature in features]}
