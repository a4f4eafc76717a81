"""Counts a defect once, however many passes and cameras saw it, and gives it a permanent number.

Passes are paired in the order in which they were driven, so the order in which they were added does not matter.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import count, groupby
from math import dist

from rdd.survey.analysis.layout import Layout
from rdd.survey.analysis.pairing import (
    LocatedObservation,
    Neighbours,
    gap_between,
    is_another_pass,
    locate_all,
    pair,
)
from rdd.survey.records import Edition, Survey, fingerprint

# Two scans of one clip saw the same defect if their best pictures and boxes differ by no more than this.
SAME_SIGHTING_SECONDS = 1
SAME_BOX = 0.1


def number_defects(survey: Survey, layout: Layout) -> None:
    """Adds an edition, if a defect is new or has other observations than before."""
    held = survey.numbered()
    number_of = {ids[0]: number for number, ids in held.items()}
    arrival = {each.id: index for index, each in enumerate(each for run in survey.runs for each in run.observations)}
    groups = [sorted(ids, key=arrival.__getitem__) for ids in group_observations(survey, layout, number_of)]
    new_numbers, changed = count(max(held, default=0) + 1), {}
    for ids in sorted(groups, key=lambda ids: arrival[ids[0]]):
        ids.sort(key=lambda each: each not in number_of)
        number = number_of.get(ids[0]) or next(new_numbers)
        if set(ids) != set(held.get(number, ())):
            changed[number] = ids
    if changed or not survey.edition:
        # The letter keeps a spreadsheet from reading it as a number.
        edition = Edition("s" + fingerprint([survey.edition, changed]), survey.edition, changed)
        survey.editions[edition.id], survey.edition = edition, edition.id


def group_observations(survey: Survey, layout: Layout, numbered: Collection[str]) -> list[list[str]]:
    """The ids of each defect's observations. No two that are `numbered` are in one group."""
    spots = locate_all(survey.runs_by_time, layout)
    groups = {spot: [spot] for spot in spots}

    def is_free(spot: LocatedObservation, other: LocatedObservation) -> bool:
        return sum(each.observation.id in numbered for each in groups[spot] + groups[other]) < 2

    def may_join(spot: LocatedObservation, other: LocatedObservation) -> bool:
        """It must match the whole group, or a sighting between two defects could join them."""
        return is_free(spot, other) and all(gap_between(spot, each) for each in groups[other][1:] if each.point)

    for first, again in _searched_twice(spots):
        if first in groups and again in groups and is_free(first, again):
            groups[first] += groups.pop(again)
    known = Neighbours()
    for lap in _laps([spot for spot in groups if spot.point]):
        partners = pair(lap, known, may_join)
        for spot in lap:
            if partner := partners.get(spot):
                groups[partner] += groups.pop(spot)
            else:
                known.add(spot)
    return [[spot.observation.id for spot in group] for group in groups.values()]


def _searched_twice(spots: Sequence[LocatedObservation]) -> Iterator[tuple[LocatedObservation, LocatedObservation]]:
    """The pairs of observations that two scans of one source made of one sighting. Neither needs a position."""
    searches: dict[str, dict[object, list[LocatedObservation]]] = {}
    for spot in spots:
        if spot.source_id and not spot.observation.added:
            searches.setdefault(spot.source_id, {}).setdefault(spot.run, []).append(spot)
    for first, *others in (each.values() for each in searches.values()):
        for again in others:
            options = [(cost, a, b) for a in first for b in again if (cost := _unlikeness(a, b)) is not None]
            taken: set[LocatedObservation] = set()
            for _, a, b in sorted(options, key=lambda option: option[0]):
                if taken.isdisjoint((a, b)):
                    taken |= {a, b}
                    yield a, b


def _unlikeness(first: LocatedObservation, second: LocatedObservation) -> float | None:
    a, b = first.observation, second.observation
    if (seconds := abs((a.video_time or 0) - (b.video_time or 0))) > SAME_SIGHTING_SECONDS or first.kind != second.kind:
        return None
    return seconds + dist(a.box, b.box) if seconds or dist(a.box, b.box) < SAME_BOX else None


def _laps(spots: Sequence[LocatedObservation]) -> Iterator[list[LocatedObservation]]:
    """The observations of each recording, split into laps wherever it returns to a defect."""
    runs = {run: index for index, run in enumerate(dict.fromkeys(spot.run for spot in spots))}

    def recording(spot: LocatedObservation) -> tuple[int, int]:
        return runs[spot.run], spot.observation.recording

    for _, each in groupby(sorted(spots, key=lambda spot: (recording(spot), spot.observation.time or 0)), recording):
        lap: list[LocatedObservation] = []
        passed = Neighbours()
        for spot in each:
            if any(is_another_pass(spot, other) and gap_between(spot, other) for other in passed.near(spot)):
                yield lap
                lap, passed = [], Neighbours()
            lap.append(spot)
            passed.add(spot)
        yield lap
