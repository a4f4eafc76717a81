"""The one analysis, from which every file and page is made."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rdd.survey.analysis.change import Findings, compare
from rdd.survey.analysis.defects import Change, Defect, Latest, find_defects, latest_corrections, settle
from rdd.survey.analysis.hand_ratings import HandRatings
from rdd.survey.analysis.layout import DirectedRoad, Layout
from rdd.survey.analysis.profiles import Profile, find_profiles
from rdd.survey.analysis.rating import Basis, Summary, summarise
from rdd.survey.analysis.streets import Street, find_streets
from rdd.survey.analysis.stretches import Stretch, Stretches
from rdd.survey.network.road import Road
from rdd.survey.records import Correction, Status, StreetPicture, Survey


class PlacedPicture(NamedTuple):
    picture: StreetPicture
    stretch: Stretch
    chainage: float


@dataclass(frozen=True, eq=False)
class Analysis:
    """`defects` includes the rejected and repaired ones. `missing` are the earlier survey's that were not found again.

    The fields from `layout` on are intermediate results, which `reanalyse` uses.
    """

    survey: Survey
    classes: list[str]
    defects: list[Defect]
    missing: list[Defect]
    stretches: list[Stretch]
    streets: list[Street]
    warnings: list[str]
    layout: Layout
    cuts: Stretches
    profiles: Mapping[DirectedRoad, Profile]
    ratings: HandRatings

    @property
    def summary(self) -> Summary:
        """The score and condition of the whole network."""
        return summarise((each.end - each.start, each.score, each.condition) for each in self.stretches)

    @cached_property
    def street_pictures(self) -> list[PlacedPicture]:
        """The street pictures that are on a stretch, in the order in which they were taken."""
        placed = []
        for run in self.survey.runs_by_time:
            for picture in run.street_pictures:
                if picture.route is not None:
                    way, along = self.layout.locate(run.routes[picture.route], picture.metres)
                    if stretch := self.cuts.at(way, along):
                        placed.append(PlacedPicture(picture, stretch, way.chainage(along)))
        return placed

    @cached_property
    def defect_of(self) -> dict[str, Defect]:
        """The defect that each observation belongs to, by the observation's id."""
        return {spot.observation.id: defect for defect in self.defects for spot in defect.observations}

    @cached_property
    def latest(self) -> Latest:
        return latest_corrections(self.survey.corrections)


def analyse(survey: Survey, layout: Layout | None = None) -> Analysis:
    layout = layout or Layout(survey)
    present = _findings(survey, layout, survey.roads)
    past = survey.earlier and _findings(survey.earlier, layout, survey.roads)
    defects, missing = list(present.defects), compare(present, past, layout) if past else []

    cuts = Stretches(layout.seen(survey.routes), survey.stretch_length, survey.roads is not None)
    cuts.look(present.profiles, past.profiles if past else {})
    for defect in defects:
        if stretch := defect.place and cuts.at(*defect.place):
            stretch.defects.append(defect)
    for defect in missing:
        if defect.change is Change.GONE and (stretch := defect.place and cuts.at(*defect.place)):
            stretch.gone.append(defect)
    ratings, stretches = HandRatings(cuts), cuts.all
    ratings.apply(survey.corrections)
    for stretch in stretches:
        stretch.rate()

    detected = [name for run in survey.runs_by_time for name in run.classes]
    classes = list(dict.fromkeys(detected + sorted({defect.name for defect in defects})))
    streets, warnings = (
        find_streets(survey.roads, stretches) if survey.roads else [],
        list(_warnings(survey, stretches)),
    )
    return Analysis(
        survey, classes, defects, missing, stretches, streets, warnings, layout, cuts, present.profiles, ratings
    )


def reanalyse(
    analysis: Analysis, corrections: Sequence[Correction]
) -> tuple[list[Defect], list[Stretch], list[Street]]:
    """Applies a few new corrections to an analysis in place. Returns the defects, stretches and streets affected.

    Defects are not paired with the earlier survey's again, and the streets keep their order.
    """
    for correction in corrections:
        key = correction.target, correction.field
        analysis.latest[key] = max(analysis.latest.get(key, correction), correction)
    analysis.survey.corrections += corrections
    defects = list(dict.fromkeys(filter(None, (analysis.defect_of.get(each.target) for each in corrections))))
    touched = analysis.ratings.apply(corrections)
    for defect in defects:
        before = defect.place and analysis.cuts.at(*defect.place)
        settle(defect, analysis.latest)
        _count_passes(defect, analysis.profiles)
        after = defect.place and analysis.cuts.at(*defect.place)
        if before and before is not after:
            before.defects.remove(defect)
        if after and before is not after:
            after.defects.append(defect)
        touched += filter(None, (before, after))
    stretches = list(dict.fromkeys(touched))
    for stretch in stretches:
        stretch.rate()
    ids = {stretch.way.road.street_id for stretch in stretches if stretch.way.road}
    return defects, stretches, [street for street in analysis.streets if street.id in ids]


def _findings(survey: Survey, layout: Layout, roads: Sequence[Road] | None) -> Findings:
    findings = Findings(survey, find_defects(survey, layout, roads), find_profiles(survey.runs_by_time, layout))
    for defect in findings.defects:
        _count_passes(defect, findings.profiles)
    return findings


def _count_passes(defect: Defect, profiles: Mapping[DirectedRoad, Profile]) -> None:
    """Sets the defect's `share`: the part of the passes that found it, or 1 if a person has confirmed it.

    Each pass finds some defects that the others miss. Without this, a road would look worse for being driven again.
    """
    profile = defect.place and profiles.get(defect.place[0])
    searches = int(profile.searches[profile.metre(defect.place[1])]) if profile and defect.place else 0
    defect.share = 1 if defect.status is Status.CONFIRMED else min(len(defect.accepted) / max(searches, 1), 1)


def _warnings(survey: Survey, stretches: Sequence[Stretch]) -> Iterator[str]:
    yield from dict.fromkeys(note for run in survey.runs_by_time for note in run.notes)
    if len(survey.runs) > 1 and len(survey.models) > 1:
        yield "The drives were searched by different models or thresholds, so their scores may differ."
    if (earlier := survey.earlier) and earlier.models.keys() != survey.models.keys():
        yield (
            "The earlier survey was made by a different model or threshold "
            f"({' and '.join(earlier.models.values())}): a change may come from the model and not from the road."
        )
    off_network = sum(stretch.end - stretch.start for stretch in stretches if not stretch.way.road)
    if survey.roads is not None and off_network:
        yield f"{off_network:.0f} m were driven off the network of --roads, and have no street."
    if estimated := sum(each.end - each.start for each in stretches if each.basis is Basis.ESTIMATED):
        yield (
            f"The rating of {estimated:.0f} m is only an estimate from the defects, because an earlier release "
            "surveyed that road: give its footage again to measure it."
        )
