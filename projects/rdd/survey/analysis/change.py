"""Compares a survey's defects with those of an earlier one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import dist

from rdd.survey.analysis.defects import Change, Defect
from rdd.survey.analysis.layout import DirectedRoad, Layout
from rdd.survey.analysis.pairing import LocatedObservation, Neighbours, gap_between, locate_all, pair
from rdd.survey.analysis.profiles import Profile
from rdd.survey.records import Status, Survey

GROUP_METRES = 10


@dataclass(frozen=True)
class Findings:
    """One of the two surveys."""

    survey: Survey
    defects: Sequence[Defect]
    profiles: Mapping[DirectedRoad, Profile]


def compare(present: Findings, past: Findings, layout: Layout) -> list[Defect]:
    """Sets each defect's `change` and `earlier`, and returns the earlier defects that were not found again.

    A present defect where the earlier survey had no good view gets no change: it may be years old.
    """
    now, before = present.defects, past.defects
    now_by_spot, before_by_spot = ({each.best: each for each in _by_time(defects)} for defects in (now, before))
    for spot, partner in pair(list(now_by_spot), Neighbours(before_by_spot)).items():
        now_by_spot[spot].earlier = before_by_spot[partner]
    # An observation that is in both surveys pairs its two defects.
    same = {spot.observation.id: defect for defect in before for spot in defect.observations}
    for defect in now:
        for spot in defect.observations:
            defect.earlier = same.get(spot.observation.id, defect.earlier)
    paired = {each for defect in now if defect.earlier for each in (defect, defect.earlier)}
    for defects, other in ((now, past), (before, present)):
        weak = Neighbours(locate_all(other.survey.runs_by_time, layout, weak=True))
        faint = pair([defect.best for defect in _by_time(defects) if defect not in paired], weak)
        sure = Neighbours(each.best for each in _by_time(other.defects) if each.status != Status.REJECTED)
        for defect in defects:
            is_known = defect in paired or defect.best in faint
            near = [] if is_known or not defect.best.way else sure.near(defect.best)
            alike = [each for each in near if gap_between(defect.best, each)]
            # One pass may break cracking into pieces that another sees as one.
            if is_known or any(each.is_long for each in alike):
                defect.change = Change.STILL
            elif _had_view(other, defect, alike):
                defect.change = Change.NEW if defects is now else Change.GONE
            elif defects is before:
                defect.change = Change.NOT_SEEN
    return [defect for defect in before if defect not in paired and defect.status is not Status.REJECTED]


def _by_time(defects: Sequence[Defect]) -> list[Defect]:
    """The defects with a position, in an order that does not depend on their numbers."""
    placed = (defect for defect in defects if defect.best.point)
    return sorted(placed, key=lambda defect: (defect.best.observation.time or 0, defect.best.observation.id))


def _had_view(findings: Findings, defect: Defect, alike: Sequence[LocatedObservation]) -> bool:
    """Whether a survey could have seen this defect. To show each one of a group, its pictures must be dense."""
    if not (defect.place and (profile := findings.profiles.get(defect.place[0]))):
        return False
    along, is_in_group = defect.place[1], any(dist(defect.best.point, each.point) < GROUP_METRES for each in alike)
    return profile.has_view_of(along) and (profile.dense[profile.metre(along)] or not is_in_group)
