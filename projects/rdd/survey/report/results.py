"""A survey's findings as GeoJSON features (RFC 7946): counted once, placed on the roads, scored and compared."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from rdd.survey.report.features import Feature, defect_feature, road_feature, stretch_feature
from rdd.survey.report.streets import driven_lengths, rank_streets
from rdd.survey.roads.change import compare, earlier_weights, not_found_again
from rdd.survey.roads.findings import Findings
from rdd.survey.roads.lanes import Lanes
from rdd.survey.roads.merging import Damage, find_damage
from rdd.survey.roads.stretches import Stretch, Stretches, ranks


@dataclass(frozen=True)
class SurveyResults:
    """`samples` counts the pictures looked at. `problems` has a message for each file that was not read to its end.

    `defects` includes those that were rejected or repaired, which count in no score.
    """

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
    recordings: list[dict[str, Any]] = field(default_factory=list)


def lay_out(findings: Findings) -> Lanes:
    earlier = findings.earlier.routes if findings.earlier else []
    return Lanes(findings.routes + earlier, findings.roads, findings.routes if findings.keep_repeats else ())


def compile_results(findings: Findings, lanes: Lanes | None = None) -> SurveyResults:
    lanes = lanes or lay_out(findings)
    damages, seen = find_damage(findings, lanes), lanes.seen(findings.routes)
    stretches = Stretches(seen, findings.stretch_length, findings.roads is not None)
    stretch_of: dict[Damage, Stretch | None] = {}
    for damage in damages:
        place = damage.place()
        stretch_of[damage] = place and stretches.add(
            *place, damage.name if damage.counts else None, damage.measure.weight
        )

    partners, missed = {}, []
    if earlier := findings.earlier:
        before = find_damage(earlier, lanes)
        partners = compare(damages, before, findings, earlier, lanes)
        missed = not_found_again(before, partners)
        stretches.add_earlier(lanes.seen(earlier.routes), list(earlier_weights(damages, before, partners)))

    defects = [defect_feature(damage, stretch_of[damage], lanes) for damage in damages]
    changes = [
        _with(feature, earlier_id=partners[damage].number if damage in partners else None)
        for damage, feature in zip(damages, defects, strict=True)
        if damage.change and damage.counts
    ]
    # Their ids go on from this survey's, so that none stands for two defects.
    last = max((spot.number for damage in damages for spot in damage.spots), default=0)
    for damage in missed:
        changes.append(_with(defect_feature(damage, None, lanes), id=last + damage.number, earlier_id=damage.number))

    classes, cut = findings.classes, stretches.all
    driven = driven_lengths(seen)
    roads = [road_feature(road, driven.get(road, 0)) for road in findings.roads or ()]
    return SurveyResults(
        defects,
        [stretch_feature(each, rank, classes) for each, rank in zip(cut, ranks([s.score for s in cut]), strict=True)],
        [stretch.scored_length for stretch in cut],
        classes,
        list(dict.fromkeys(findings.models.values())),
        sum(drive.samples for drive in findings.drives),
        [problem for drive in findings.drives for problem in drive.problems],
        findings.survey_id,
        roads,
        rank_streets(findings.roads or (), roads, cut),
        changes,
        _warnings(findings, cut),
        [recording for drive in findings.drives for recording in drive.recordings],
    )


def _with(feature: Feature, **properties: object) -> Feature:
    return feature | {"properties": feature["properties"] | properties}


def _warnings(findings: Findings, stretches: Sequence[Stretch]) -> list[str]:
    warnings = list(dict.fromkeys(note for drive in findings.drives for note in drive.notes))
    earlier = findings.earlier
    if len(findings.drives) > 1 and len(findings.models) > 1:
        warnings.append("The drives were searched by different models or thresholds, so their scores may differ.")
    if earlier and earlier.models.keys() != findings.models.keys():
        warnings.append(
            f"The earlier survey was made by a different model or threshold ({' and '.join(earlier.models.values())}): "
            "a change may be the model's, not the road's."
        )
    drives = findings.drives + (earlier.drives if earlier else [])
    if len({any(find.extent for find in drive.finds) for drive in drives if drive.finds}) > 1:
        warnings.append("Only some drives have sizes. In the others, every defect weighs as a medium one.")
    off_network = sum(stretch.end - stretch.start for stretch in stretches if not stretch.lane.road)
    if findings.roads is not None and off_network:
        warnings.append(f"{off_network:.0f} m were driven off the network of --roads, and have no street.")
    if findings.keep_repeats and len(findings.routes) + len(findings.drives[0].recordings) > 2:
        warnings.append(
            "This survey keeps the defects' numbers of version 0.1.0, so one that was seen twice is listed twice. "
            "To count it once, give this folder to `rdd survey` with another --out."
        )
    return warnings
