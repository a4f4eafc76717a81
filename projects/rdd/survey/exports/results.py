"""The analysis as plain data, which files, layers and the page all show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rdd.survey.analysis.analysing import Analysis
from rdd.survey.analysis.defects import Defect
from rdd.survey.analysis.rating import Summary, summarise
from rdd.survey.analysis.stretches import ranks
from rdd.survey.exports.features import (
    STRETCH_FIELDS,
    Feature,
    defect_feature,
    picture_row,
    road_feature,
    street_feature,
    stretch_feature,
)
from rdd.survey.records import Field, Status

PICTURE_FIELDS = ("picture", "frame", "earlier_picture", "earlier_frame", "cracked_picture")


@dataclass(frozen=True)
class SurveyResults:
    """`samples` counts the pictures looked at. `problems` has a message for each file that was not read to its end.

    `defects` includes the rejected and repaired ones, which count in no score. `editions` are the survey's ids, with
    the current one last. By defect, `changed_in` is the index of the edition in which it last gained an observation
    (absent for the first edition), and `corrected_at` is the time of each field's latest correction.
    """

    defects: list[Feature]
    stretches: list[Feature]
    classes: Sequence[str]
    models: list[str]
    samples: int
    problems: list[str]
    editions: list[str]
    roads: list[Feature] = field(default_factory=list)
    streets: list[Feature] = field(default_factory=list)
    changes: list[Feature] = field(default_factory=list)
    is_compared: bool = False
    warnings: list[str] = field(default_factory=list)
    recordings: list[dict[str, Any]] = field(default_factory=list)
    spacing: float = 0
    changed_in: dict[int, int] = field(default_factory=dict)
    corrected_at: dict[int, dict[Field, float]] = field(default_factory=dict)
    summary: Summary = field(default_factory=lambda: summarise([]))
    street_pictures: list[dict[str, Any]] = field(default_factory=list)
    earlier_recordings: list[dict[str, Any]] = field(default_factory=list)

    @property
    def survey_id(self) -> str:
        return self.editions[-1]

    @property
    def open_defects(self) -> list[Feature]:
        return [each for each in self.defects if each["properties"]["status"] not in (Status.REJECTED, Status.REPAIRED)]

    @property
    def stretch_fields(self) -> dict[str, type]:
        return STRETCH_FIELDS | {f"count_{name}": int for name in self.classes}

    @property
    def pictures(self) -> set[str]:
        rows = [*(each["properties"] for each in self.defects + self.changes), *self.street_pictures]
        return {name for row in rows for field in PICTURE_FIELDS if (name := row.get(field))}


def compile_results(analysis: Analysis) -> SurveyResults:
    survey, stretches, streets = analysis.survey, analysis.stretches, analysis.streets
    stretch_of = {defect: stretch for stretch in stretches for defect in stretch.defects}
    defects = [defect_feature(defect, stretch_of.get(defect)) for defect in analysis.defects]
    changes = [
        _with(feature, **_earlier(defect.earlier))
        for defect, feature in zip(analysis.defects, defects, strict=True)
        if defect.change and defect.is_open
    ]
    # The missing defects are numbered after this survey's, so that no id is used twice.
    last = max([sum(len(run.observations) for run in survey.runs), *(defect.number for defect in analysis.defects)])
    for defect in analysis.missing:
        stretch = defect.place and analysis.cuts.at(*defect.place)
        is_on_it = defect.place and stretch and stretch.start - 1 <= defect.place[1] <= stretch.end + 1
        changes.append(
            _with(defect_feature(defect, stretch if is_on_it else None), id=last + defect.number, **_earlier(defect))
        )

    driven = {road: metres for street in streets for road, metres in street.driven.items()}
    stretch_ranks, street_ranks = (ranks([each.score for each in rated]) for rated in (stretches, streets))
    runs, lineage = [run for run in survey.runs_by_time if not run.surface_only], survey.lineage()
    earlier = survey.earlier.runs_by_time if survey.earlier else []
    return SurveyResults(
        defects,
        [stretch_feature(each, rank, analysis.classes) for each, rank in zip(stretches, stretch_ranks, strict=True)],
        analysis.classes,
        list(dict.fromkeys(survey.models.values())),
        sum(run.samples for run in runs),
        [problem for run in runs for problem in run.problems],
        [edition.id for edition in lineage],
        [road_feature(road, driven.get(road, 0)) for road in survey.roads or ()],
        list(map(street_feature, streets, street_ranks)),
        changes,
        survey.earlier is not None,
        analysis.warnings,
        [recording for run in runs for recording in run.recordings],
        max(run.spacing for run in runs),
        {number: index for index, edition in enumerate(lineage) if index for number in edition.defects},
        {d.number: {name: each.time for name, each in d.corrected.items()} for d in analysis.defects if d.corrected},
        analysis.summary,
        list(map(picture_row, analysis.street_pictures)),
        [each for run in earlier if not run.surface_only for each in run.recordings],
    )


def _earlier(defect: Defect | None) -> dict[str, Any]:
    shown = defect_feature(defect, None)["properties"] if defect else {}
    return {f"earlier_{name}": shown.get(name) for name in ("id", "time", "picture", "picture_box", "frame", "box")}


def _with(feature: Feature, **properties: object) -> Feature:
    return feature | {"properties": feature["properties"] | properties}
