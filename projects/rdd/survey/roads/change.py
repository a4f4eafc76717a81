"""Holds a survey's defects against those of an earlier one."""

from collections.abc import Iterator, Sequence

from rdd.survey.roads.findings import REJECTED, Findings, Span
from rdd.survey.roads.grid import Grid
from rdd.survey.roads.lanes import Lane, Lanes
from rdd.survey.roads.merging import REACH_METRES, Damage, Spot, pair, place_finds

NEW, STILL, GONE, NOT_SEEN = "new", "still", "gone", "not seen"
EDGE_METRES = 0.5


def compare(
    now: Sequence[Damage], before: Sequence[Damage], findings: Findings, earlier: Findings, lanes: Lanes
) -> dict[Damage, Damage]:
    """Sets each defect's `change`, and returns the earlier defect of each present one that has one.

    A present defect on road that the earlier survey did not see gets no change: it may be years old.
    """
    present, past = ({each.best: each for each in damages if each.best.point} for damages in (now, before))
    known = _index(list(past))
    # A drive that is in both surveys is its own partner.
    same = {spot.drive.name_of(spot.find): damage for damage in before for spot in damage.spots}
    partners = {present[spot]: past[other] for spot, other in pair(list(present), known).items()}
    for damage in now:
        for spot in damage.spots:
            if twin := same.get(spot.drive.name_of(spot.find)):
                partners[damage] = twin
    paired = {*partners, *partners.values()}
    for damages, other in ((now, earlier), (before, findings)):
        seen = lanes.seen(other.routes)
        weak = place_finds([(0, drive, find) for drive in other.drives for find in drive.weak_finds], lanes)
        faint = pair([damage.best for damage in damages if damage.best.point and damage not in paired], _index(weak))
        for damage in damages:
            if damage in paired or damage.best in faint:
                damage.change = STILL
            elif _was_seen(damage, seen):
                damage.change = NEW if damages is now else GONE
            elif damages is before:
                damage.change = NOT_SEEN
    return partners


def not_found_again(before: Sequence[Damage], partners: dict[Damage, Damage]) -> list[Damage]:
    found = set(partners.values())
    return [damage for damage in before if damage not in found and damage.status != REJECTED]


def earlier_weights(
    now: Sequence[Damage], before: Sequence[Damage], partners: dict[Damage, Damage]
) -> Iterator[tuple[Lane, float, float]]:
    """The places and weights for the earlier scores, such that only a change on the road makes a stretch differ.

    A defect counts where it is now, which GPS errors may have put in the next stretch. One that either survey saw
    only weakly counts as it does now.
    """
    for damage in now:
        then = partners.get(damage, damage)
        if damage.change == STILL and damage.status != REJECTED and (place := damage.place()):
            yield *place, then.measure.weight
    for damage in not_found_again(before, partners):
        if damage.change != STILL and (place := damage.place()):
            yield *place, damage.measure.weight


def _index(spots: Sequence[Spot]) -> Grid[Spot]:
    grid: Grid[Spot] = Grid(REACH_METRES)
    for spot in spots:
        grid.add(spot.point, spot)
    return grid


def _was_seen(damage: Damage, seen: dict[Lane, list[Span]]) -> bool:
    if not (place := damage.place()):
        return False
    return any(start - EDGE_METRES <= place[1] <= end + EDGE_METRES for start, end in seen.get(place[0], ()))
