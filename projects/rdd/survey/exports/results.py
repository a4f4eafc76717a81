"""The analysis as plain data, which files, layers and the page all show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rdd.survey.analysis.analysing import Analysis
from rdd.survey.analysis.stretches import ranks
from rdd.survey.exports.features import (
    STRETCH_FIELDS,
    Feature,
    defect_feature,
    road_feature,
    street_feature,
    stretch_feature,
)
from rdd.survey.records import Field, Status


@dataclass(frozen=True)
class SurveyResults:
    """`samples` counts the pictures looked at. `problems` has a message for each file that was not read to its end.

    `defects` includes those that were rejected or repaired, which count in no score. `editions` are the ids that the
    survey has had, the present one last. `changed_in` has the index of the edition in which a defect last gained an
    observation, unless that is the first, and `corrected_at` the time of each field's latest correction.
    """

    defects: list[Feature]
    stretches: list[Feature]
    scored_lengths: list[float | None]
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
        return {each["properties"]["picture"] for each in self.defects + self.changes}


def compile_results(analysis: Analysis) -> SurveyResults:
    survey, stretches, streets = analysis.survey, analysis.stretches, analysis.streets
    stretch_of = {defect: stretch for stretch in stretches for defect in stretch.defects}
    defects = [defect_feature(defect, stretch_of.get(defect)) for defect in analysis.defects]
    changes = [
        _with(feature, earlier_id=defect.earlier and defect.earlier.number)
        for defect, feature in zip(analysis.defects, defects, strict=True)
        if defect.change and defect.is_open
    ]
    # Their ids go on from this survey's, so that none stands for two defects.
    last = max([sum(len(run.observations) for run in survey.runs), *(defect.number for defect in analysis.defects)])
    for defect in analysis.missing:
        changes.append(_with(defect_feature(defect, None), id=last + defect.number, earlier_id=defect.number))

    driven = {road: metres for street in streets for road, metres in street.driven.items()}
    stretch_ranks, street_ranks = (ranks([each.score for each in rated]) for rated in (stretches, streets))
    runs, lineage = survey.runs_by_time, survey.lineage()
    return SurveyResults(
        defects,
        [stretch_feature(each, rank, analysis.classes) for each, rank in zip(stretches, stretch_ranks, strict=True)],
        [stretch.scored_length for stretch in stretches],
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
    )


def _with(feature: Feature, **properties: object) -> Feature:
    return feature | {"properties": feature["properties"] | properties}
