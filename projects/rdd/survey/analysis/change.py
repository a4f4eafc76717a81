"""Holds a survey's defects against those of an earlier one."""

from collections.abc import Iterator, Sequence

from rdd.survey.analysis.defects import Change, Defect
from rdd.survey.analysis.grid import Grid
from rdd.survey.analysis.layout import DirectedRoad, Layout
from rdd.survey.analysis.pairing import REACH_METRES, LocatedObservation, locate_all, pair
from rdd.survey.records import Span, Status, Survey

EDGE_METRES = 0.5


def compare(
    now: Sequence[Defect], before: Sequence[Defect], survey: Survey, earlier: Survey, layout: Layout
) -> list[Defect]:
    """Sets each defect's `change` and `earlier`, and returns the earlier defects that were not found again.

    A present defect on road that the earlier survey did not see gets no change: it may be years old.
    """
    present, past = ({each.best: each for each in _by_time(defects)} for defects in (now, before))
    for spot, partner in pair(list(present), _index(list(past))).items():
        present[spot].earlier = past[partner]
    # A drive that is in both surveys is its own partner.
    same = {spot.observation.id: defect for defect in before for spot in defect.observations}
    for defect in now:
        for spot in defect.observations:
            defect.earlier = same.get(spot.observation.id, defect.earlier)
    paired = {each for defect in now if defect.earlier for each in (defect, defect.earlier)}
    for defects, other in ((now, earlier), (before, survey)):
        seen, weak = layout.seen(other.routes), locate_all(other.runs_by_time, layout, weak=True)
        faint = pair([defect.best for defect in _by_time(defects) if defect not in paired], _index(weak))
        for defect in defects:
            if defect in paired or defect.best in faint:
                defect.change = Change.STILL
            elif _was_seen(defect, seen):
                defect.change = Change.NEW if defects is now else Change.GONE
            elif defects is before:
                defect.change = Change.NOT_SEEN
    return [defect for defect in before if defect not in paired and defect.status is not Status.REJECTED]


def earlier_defects(now: Sequence[Defect], missing: Sequence[Defect]) -> Iterator[tuple[Defect, Defect]]:
    """What counts in the earlier scores, each as the defect that says where and the one that says what.

    Only a change on road that both surveys saw makes a stretch differ. So a defect counts where it is now, which GPS
    errors may have put in the next stretch, and one that was seen weakly or cannot be compared counts as it does now.
    """
    for defect in now:
        if defect.change is Change.STILL and defect.status is not Status.REJECTED:
            yield defect, defect.earlier or defect
        elif defect.change is None and defect.is_open:
            yield defect, defect
    yield from ((defect, defect) for defect in missing if defect.change is Change.GONE)


def _by_time(defects: Sequence[Defect]) -> list[Defect]:
    """Those with a position, in an order that their numbers have no part in."""
    placed = (defect for defect in defects if defect.best.point)
    return sorted(placed, key=lambda defect: (defect.best.observation.time or 0, defect.best.observation.id))


def _index(spots: Sequence[LocatedObservation]) -> Grid[LocatedObservation]:
    grid: Grid[LocatedObservation] = Grid(REACH_METRES)
    for spot in spots:
        grid.add(spot.point, spot)
    return grid


def _was_seen(defect: Defect, seen: dict[DirectedRoad, list[Span]]) -> bool:
    if not defect.place:
        return False
    way, along = defect.place
    return any(start - EDGE_METRES <= along <= end + EDGE_METRES for start, end in seen.get(way, ()))
