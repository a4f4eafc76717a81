import random
from itertools import pairwise

import numpy as np
import pytest

from rdd.survey.plan.tables import condition_rows, not_seen_rows, programme_data
from rdd.survey.records import Correction, Field
from survey.outings import place
from survey.plan.networks import DARK, UNDRIVEN, planned, programme, random_town, rules, street

NO_RATES = (None,) * 4
SEAL, PATCH, RESURFACE, REBUILD = "crack sealing", "patching", "resurfacing", "reconstruction"


def spans(rows):
    return sorted((row["from_m"], row["to_m"], row["treatment"]) for row in rows)


@pytest.mark.parametrize(
    ("ratings", "expected"),
    [
        ([0, 1, 4.9], []),
        ([5, 9, 10, 20, 69], [(0, 100, SEAL), (100, 150, PATCH), (150, 250, RESURFACE)]),
        ([(0, 1), 0, 0, (0, 5)], [(0, 50, PATCH), (150, 200, RESURFACE)]),
        ([(11, 2), (12, 3)], [(0, 50, PATCH), (50, 100, RESURFACE)]),
        ([30, 0, 30, 12, 30], [(0, 250, RESURFACE)]),
        ([30, 0, 0, 30], [(0, 50, RESURFACE), (150, 200, RESURFACE)]),
        ([30, DARK, 30, UNDRIVEN, 30], [(0, 50, RESURFACE), (100, 150, RESURFACE), (200, 250, RESURFACE)]),
        ([30, 80, 80, 30], [(0, 200, RESURFACE)]),
        ([30, 80, 80, 40, 80], [(0, 50, RESURFACE), (50, 250, REBUILD)]),
    ],
)
def test_stretches_are_joined_into_sections(ratings, expected):
    assert spans(planned(street(ratings))) == expected


def test_a_short_section_grows_towards_the_worse_road_but_never_over_unseen_road():
    longer = rules(NO_RATES, resurfacing={"least_length_m": 150})
    assert spans(planned(street([0, 3, 4, 30, 1, 0]), longer)) == [(50, 200, RESURFACE)]
    assert spans(planned(street([0, DARK, 30, 1, DARK, 0]), longer)) == [(100, 200, RESURFACE)]


@pytest.mark.parametrize(("least", "lengths"), [(50, [150, 200, 150]), (200, [200, 300])])
def test_a_long_section_is_cut_evenly_but_never_under_its_least_length(least, lengths):
    given = rules(resurfacing={"least_length_m": least, "greatest_length_m": 200})
    assert [row["length_m"] for row in planned(street([30] * 10), given)] == lengths


def test_both_directions_are_one_section_of_the_whole_width():
    (row,) = planned(street([40, 40], [10, 20], width_m=8), rules())
    assert (row["treatment"], row["quantity"], row["cost"], row["cracked_percent"]) == (RESURFACE, 800, 20_000, 27.5)
    assert "width" in row["measured"] and not row["assumed"]
    (row,) = planned(street([DARK, DARK], [30, 30], road_class="Primary"))
    assert (row["quantity"], row["cost"], row["assumed"]) == (700, None, "width; the other direction is alike")
    assert row["benefit"] == 30 * 700 * 3


@pytest.mark.parametrize(
    ("rating", "changes", "quantity", "unit"),
    [
        (8, {}, 48, "m"),
        (8, {"crack_sealing": {"unit": "m2"}}, 24, "m2"),
        ((11, 2), {}, 35, "m2"),
        ((0.5, 2), {"patching": {"unit": "each"}}, 4, "each"),
        (30, {"resurfacing": {"unit": "m"}}, 50, "m"),
    ],
)
def test_quantities_of_300_square_metres_of_road(rating, changes, quantity, unit):
    (row,) = planned(street([rating]), rules(NO_RATES, **changes))
    assert (row["quantity"], row["unit"]) == (quantity, unit)


def test_patching_that_costs_more_than_resurfacing_is_resurfaced_with_its_neighbour():
    """It patches 15% of the area, so the two cost the same at a rate of 166.67."""
    assert spans(planned(street([15, 15, 30]), rules((2, 166, 25, 90)))) == [(0, 100, PATCH), (100, 150, RESURFACE)]
    (row,) = planned(street([15, 15, 30]), rules((2, 167, 25, 90)))
    assert (row["length_m"], row["treatment"], row["note"]) == (150, RESURFACE, "patching would cost more")


def test_a_rating_by_hand_wins():
    stretches = street([(40, 6), 0, 0, 0, DARK])
    for stretch, condition in ((stretches[0], "clean"), (stretches[4], "heavy")):
        stretch.rating = Correction(1, condition, "event", Field.RATING, "")
        stretch.rate()
    (row,) = planned(stretches)
    assert spans([row]) == [(200, 250, RESURFACE)] and "by hand" in row["assumed"] and row["measured"] == "length"


def test_road_is_listed_as_not_seen_where_neither_direction_saw_it():
    (row,) = not_seen_rows(programme(street([DARK, DARK, DARK, 0], [0, UNDRIVEN, DARK, DARK])))
    assert (row["from_m"], row["to_m"], row["reason"]) == (50, 150, "dark")


def test_a_sections_line_runs_with_the_streets_metres_whichever_way_it_was_driven():
    (feature,) = programme_data(programme(street([UNDRIVEN, 30], [0, UNDRIVEN, 30, 0])))["sections"]
    assert feature["geometry"]["coordinates"] == pytest.approx(np.array([place(m, 0) for m in (50, 150)]), abs=1e-6)


def test_the_condition_before_and_after():
    rows = condition_rows(programme(street([40, 0, 0, 10, DARK]), rules(), budget=7500))
    assert [row["score"] for row in rows] == [12.5, 2.5, 0.5]
    assert [list(row["shares"].values()) for row in rows] == [[50, 0, 25, 25], [75, 0, 25, 0], [75, 25, 0, 0]]


@pytest.mark.parametrize("seed", range(40))
def test_no_road_is_in_two_sections_and_all_bad_road_that_was_seen_is_in_one(seed):
    draw, stretches = random.Random(seed), random_town(seed)
    lengths = {"least_length_m": draw.choice([0, 50, 170]), "longest_gap_m": draw.choice([0, 75, 200])}
    lengths["greatest_length_m"] = draw.choice([None, 200])
    given = rules((2, draw.choice([40, 300]), 25, 90), resurfacing=lengths, patching=lengths)
    rows = planned(stretches, given)
    for before, after in pairwise(sorted(rows, key=lambda row: (row["street"], row["from_m"]))):
        assert before["street"] != after["street"] or before["to_m"] <= after["from_m"]
    cells = {}
    for stretch in stretches:
        cells.setdefault((stretch.way.road.street, round(np.mean(stretch.chainages))), []).append(
            stretch.cracked_percent
        )
    for (name, middle), readings in cells.items():
        over = [row["treatment"] for row in rows if row["street"] == name and row["from_m"] < middle < row["to_m"]]
        seen = [each for each in readings if each is not None]
        assert seen or not over
        assert not seen or np.mean(seen) < 20 or over in ([RESURFACE], [REBUILD])
    for row in rows:
        assert (row["quantity"] > 0 and row["cost"] <= 25 * row["width_m"] * row["length_m"] + 1) or row[
            "treatment"
        ] == REBUILD


@pytest.mark.parametrize("seed", range(10))
def test_the_order_of_the_stretches_changes_nothing(seed):
    stretches = random_town(seed) + street([30], name="Twin", north=-300) + street([30], name="Twin 2", north=-600)
    shuffled = random.Random(seed).sample(stretches, len(stretches))
    assert planned(stretches, rules(), 20_000, 3) == planned(shuffled, rules(), 20_000, 3)
