"""The one analysis, from which every file and page is made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rdd.survey.analysis.change import compare, earlier_defects
from rdd.survey.analysis.defects import Defect, find_defects
from rdd.survey.analysis.layout import Layout
from rdd.survey.analysis.streets import Street, find_streets
from rdd.survey.analysis.stretches import Stretch, Stretches
from rdd.survey.records import Survey


@dataclass(frozen=True, eq=False)
class Analysis:
    """`defects` includes those that are rejected or repaired. `missing` are the earlier survey's that it lacks."""

    survey: Survey
    classes: list[str]
    defects: list[Defect]
    missing: list[Defect]
    stretches: list[Stretch]
    streets: list[Street]
    warnings: list[str]


def analyse(survey: Survey, layout: Layout | None = None) -> Analysis:
    layout = layout or Layout(survey)
    defects, missing = find_defects(survey, layout, survey.roads), []
    stretches = Stretches(layout.seen(survey.routes), survey.stretch_length, survey.roads is not None)
    for defect in defects:
        stretches.add(defect)
    if earlier := survey.earlier:
        missing = compare(defects, find_defects(earlier, layout, survey.roads), survey, earlier, layout)
        stretches.add_earlier(layout.seen(earlier.routes), earlier_defects(defects, missing))

    detected = [name for run in survey.runs_by_time for name in run.classes]
    classes = list(dict.fromkeys(detected + sorted({defect.name for defect in defects})))
    cut = stretches.all
    streets = find_streets(survey.roads, cut) if survey.roads else []
    return Analysis(survey, classes, defects, missing, cut, streets, list(_warnings(survey, cut)))


def _warnings(survey: Survey, stretches: Sequence[Stretch]) -> Iterator[str]:
    yield from dict.fromkeys(note for run in survey.runs_by_time for note in run.notes)
    if len(survey.runs) > 1 and len(survey.models) > 1:
        yield "The drives were searched by different models or thresholds, so their scores may differ."
    if (earlier := survey.earlier) and earlier.models.keys() != survey.models.keys():
        yield (
            f"The earlier survey was made by a different model or threshold ({' and '.join(earlier.models.values())}): "
            "a change may be the model's, not the road's."
        )
    if len({any(each.extent for each in run.observations) for run in survey.all_runs if run.observations}) > 1:
        yield "Only some drives have sizes. In the others, every defect weighs as a medium one."
    off_network = sum(stretch.end - stretch.start for stretch in stretches if not stretch.way.road)
    if survey.roads is not None and off_network:
        yield f"{off_network:.0f} m were driven off the network of --roads, and have no street."
