"""Scores, conditions and trends, on drives whose readings are known."""

from dataclasses import replace

import pytest

from rdd.survey.analysis.analysing import analyse, reanalyse
from rdd.survey.analysis.rating import Condition
from rdd.survey.exports.results import compile_results
from rdd.survey.records import Correction, Field, Side
from rdd.survey.review.ratings import rating_correction
from survey import outings
from survey.painted import properties

STREET = [outings.road("High Street", (0, 0), (300, 0))]
ROADS = pytest.mark.parametrize("roads", [None, STREET], ids=["alone", "on roads"])


def drive(*stretches, holes=(), seed=1):
    """Each of six stretches of 50 m has a cracked percentage, a reason, or a function of the metres."""

    def cracked(metres):
        own = [*stretches, *[0] * 7][int(metres / 50)]
        return own(metres) if callable(own) else own

    way, defects = outings.through((0, 0), (307, 0)), [(metres, "D40", 0.9) for metres in holes]
    return outings.drive(way, defects, seed, noise=0, ahead=(0, 0), cracked=cracked)


def column(name, *drives, **options):
    return [each[name] for each in properties(outings.results(*drives, **options).stretches)][:6]


@ROADS
def test_the_score_is_the_cracked_share_and_two_points_a_pothole_per_100_m(roads):
    run = drive(1, 1, 4, 12, 12, 25, 25, holes=[75, *range(205, 245, 4)])
    assert column("cracked_percent", run, roads=roads) == pytest.approx([1, 1, 4, 12, 12, 25], abs=0.3)
    assert column("score", run, roads=roads) == pytest.approx([1, 5, 4, 12, 42, 25], abs=0.3)
    assert column("rank", run, roads=roads) == [6, 4, 5, 3, 1, 2]


@pytest.mark.parametrize(
    ("cracked", "condition"),
    [(1.9, "clean"), (2, "light"), (4.9, "light"), (5, "moderate"), (20, "moderate"), (20.1, "heavy")],
)
def test_the_bands(cracked, condition):
    assert set(column("condition", drive(*[cracked] * 7))) == {condition}


def test_a_stretch_with_a_pothole_is_never_clean():
    (stretch,) = properties(outings.results(drive(holes=[75]), stretch_length=300).stretches)
    assert (stretch["score"], stretch["condition"]) == (0.7, "light")


def test_the_network_and_a_street_are_means_by_length_of_what_was_seen():
    found = outings.results(drive(30, 30, "dark", 10, 0, 0), roads=STREET)
    (street,), summary = properties(found.streets), found.summary
    assert (street["cracked_percent"], street["score"], summary.score) == pytest.approx((14, 14, 14), abs=0.2)
    assert list(summary.shares.values()) == pytest.approx([0.4, 0, 0.2, 0.4], abs=0.01)
    assert (street["condition"], summary.not_seen_m) == ("moderate", pytest.approx(50, abs=1))


def test_pictures_count_by_distance_and_not_by_number():
    run = drive(lambda metres: 40 * (metres < 10))
    (route,) = run.routes
    route.readings = route.readings[[*range(7), *range(7, len(route.readings), 4)]]
    assert column("cracked_percent", run)[0] == pytest.approx(8, abs=0.5)


def test_a_wiper_costs_its_pictures_and_a_lorry_the_stretch():
    run = drive(
        lambda metres: "blocked" if metres % 10 < 3 else 10, lambda metres: "blocked" if metres % 10 < 7 else 10
    )
    assert (column("score", run)[:2], column("reason", run)[:2]) == ([10, None], [None, "blocked"])


@ROADS
def test_a_road_is_no_worse_for_being_driven_twice(roads):
    first, second = drive(10, "dark", holes=[10, 125]), drive(20, 6, holes=[40, 75, 125], seed=2)
    assert column("score", first, second, roads=roads)[:3] == pytest.approx([15 + 4, 6 + 4, 4], abs=0.4)


@ROADS
def test_a_trend_is_more_than_two_drives_differ_by_and_only_on_road_that_both_saw(roads):
    before = drive(10, 10, 30, "blurred", lambda metres: "blocked" if metres > 230 else 5, holes=[])
    now = drive(12, 25, 10, 40, lambda metres: 60 if metres > 232 else 5, holes=[175, 275], seed=2)
    options = {"roads": roads, "earlier": [before]}
    assert column("trend", now, **options)[:5] == ["same", "worse", "better", None, "same"]
    assert column("score_change", now, **options)[:5] == pytest.approx([2, 15, -20, None, 0], abs=0.7)
    assert [each["change"] for each in properties(outings.results(now, **options).defects)] == [None, "new"]


@pytest.mark.parametrize(("every", "change"), [(1, "new"), (6, None)])
def test_one_pothole_more_in_a_group_is_new_only_if_the_earlier_pictures_overlapped(every, change):
    before = drive(holes=[25])
    before.routes[0].readings = before.routes[0].readings[::every]
    found = outings.results(drive(holes=[25, 30, 125], seed=2), earlier=[before])
    assert [each["change"] for each in properties(found.defects)] == ["still", change, "new"]


def test_a_reading_is_never_held_against_an_estimate():
    before = outings.drive(outings.through((0, 0), (307, 0)), [(25, "D40", 0.9)], 1, noise=0, ahead=(0, 0))
    now = drive(30, 30, holes=[25], seed=2)
    assert (column("basis", before)[0], column("basis", now)[0]) == ("estimated", "measured")
    assert column("score_change", now, earlier=[before]) == [0] * 6 and column("score", before, now)[
        1
    ] == pytest.approx(30, abs=0.7)


def test_cracking_that_two_passes_break_differently_is_neither_new_nor_gone():
    def cracks(seed, *spans):
        run = drive(holes=[start + 1 for start, _ in spans], seed=seed)
        for seen, (start, end) in zip(run.observations, spans, strict=True):
            seen.name, seen.span, seen.side = "D20", (-1, end - start - 1), Side.LEFT
        return run

    before, now = cracks(1, (10, 200)), cracks(2, (90, 140), (150, 205), (260, 290))
    found = outings.results(now, earlier=[before])
    assert [each["change"] for each in properties(found.changes)] == ["still", "still", "new"]
    merged = properties(outings.results(before, now).defects)
    assert (merged[0]["passes"], round(merged[0]["from_m"]), round(merged[0]["to_m"])) == (2, 10, 200)


def test_two_long_cracks_of_one_pass_are_not_taken_for_two_laps():
    run = drive(holes=[20, 250])
    left, right = run.observations
    run.observations = [replace(left, span=(0, 250), side=Side.LEFT), replace(right, span=(-200, 0), side=Side.RIGHT)]
    assert len(outings.results(run).defects) == 2


def test_a_few_corrections_in_place_give_what_a_whole_analysis_gives():
    runs = drive(10, "dark", holes=[25, 148, 225], seed=2), drive(12, "dark", holes=[152, 225], seed=3)
    survey = outings.survey_of(*runs, roads=STREET, earlier=[drive(10, 10, holes=[25, 225])])
    analysis, (first, second, third) = analyse(survey), runs[0].observations
    corrections = [
        Correction(2e9, "repaired", "a", Field.STATUS, first.id),
        Correction(2e9, "rejected", "b", Field.STATUS, second.id),
        Correction(2e9, "D20", "c", Field.CLASS, third.id),
        rating_correction(analysis.stretches[1], Condition.HEAVY, 2e9),
    ]
    defects, _, streets = reanalyse(analysis, corrections)
    live, whole = compile_results(analysis), compile_results(analyse(survey))
    assert (live.stretches, live.streets, live.defects) == (whole.stretches, whole.streets, whole.defects)
    assert (len(defects), len(streets), properties(live.stretches)[1]["basis"]) == (3, 1, "by hand")


def quick(run):
    for route in run.routes:
        route.readings = route.readings[::9]
    return replace(run, spacing=14)


def test_what_a_quick_survey_misses_is_not_gone_new_or_halved():
    def full(seed):
        return drive(*[4] * 7, holes=[75, 175], seed=seed)

    def sparse(seed):
        return quick(drive(*[4] * 7, holes=[175], seed=seed))

    after_full = analyse(outings.survey_of(sparse(2), earlier=[full(1)]))
    assert [each.change for each in after_full.defects + after_full.missing] == ["still", "not seen"]
    after_quick = analyse(outings.survey_of(full(2), earlier=[sparse(1)]))
    assert [each.change for each in after_quick.defects] == [None, "still"]
    for analysis in (after_full, after_quick):
        assert all(each.score == each.earlier_score for each in analysis.stretches)
    assert column("potholes", full(1), sparse(2)) == [0, 1, 0, 1, 0, 0]
