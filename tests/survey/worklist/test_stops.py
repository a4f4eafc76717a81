from itertools import permutations
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from rdd.survey.analysis.analysing import analyse
from rdd.survey.records import Observation, Side
from rdd.survey.worklist.order import Order
from rdd.survey.worklist.stops import list_stops
from survey import outings
from survey.outings import road, rows, through, write_rows


def drive_past(way, *defects, seed=1):
    return outings.drive(way, [(metres, name, 0.9) for metres, name in defects], seed, noise=0, ahead=(0, 0))


@pytest.fixture
def town(tmp_path):
    """Two potholes and a crack at one site, a lone pothole, and 35 m of alligator cracking."""
    drive = drive_past(through((0, 0), (400, 0)), (50, "D40"), (200, "D40"), (204, "D40"), (208, "D00"), (300, "D20"))
    for each, side in zip(drive.observations, [Side.LEFT, Side.RIGHT, Side.RIGHT, Side.CENTRE, None], strict=True):
        each.side, each.frame = side, "pictures/wide.jpg"
    drive.observations[4].span = (0, 35)
    outings.store(tmp_path / "town", drive, roads=[road("High Street", (0, 0), (400, 0))])
    (tmp_path / "town/pictures/wide.jpg").write_bytes(outings.picture())
    (tmp_path / "rates.csv").write_text("class,unit,rate\nD40,each,60\nD00,each,5\n")


def test_a_site_is_one_stop_and_long_cracking_is_left_to_the_plan(rdd, town):
    printed = rdd("worklist town --rates rates.csv --out list.csv")[1]
    assert "Jobs: 4, costing 185.00 Stops: 2" in printed and "see `rdd plan`" in printed
    assert [(row["ids"], row["side"], row["heading"], row["cost"]) for row in rows("list.csv")] == [
        ("#2 #3 #4", "centre, right", "east", "125.00"),
        ("#1", "left", "east", "60.00"),
    ]
    rdd("worklist town --order route --out route.csv")
    assert [(row["stop"], row["priority"], row["id"]) for row in rows("route.csv")] == [
        ("1", "2", "1"),
        ("2", "1", "2"),
    ]


@pytest.mark.parametrize("name", ["list.csv", "list.xlsx"])
def test_a_filled_in_list_goes_back_through_review(rdd, town, name):
    rdd(f"worklist town --out {name}")
    assert "No defect changed" in rdd(f"review town {name}")[1]
    if name.endswith(".csv"):
        first, second = rows(name)
        write_rows(name, [first | {"status": "Repaired"}, second])
    else:
        book = openpyxl.load_workbook(name)
        assert len(book.active._images) == 4 and book.active["I1"].value == "status"
        book.active["I2"] = "repaired"
        book.save(name)
    assert "Changed to repaired: defects 2, 3, 4" in rdd(f"review town {name}")[1]
    assert [row["id"] for row in rows(Path("town/defects.csv"))] == ["1", "5"]


def test_the_two_legs_of_a_hairpin_are_two_sites_and_are_driven_in_turn():
    corners = [(0, 0), (400, 0), (406, 6), (400, 12), (0, 12)]
    drive = drive_past(through(*corners), *((metres, "D40") for metres in (100, 300, 517, 717)))
    stops = list_stops(analyse(outings.survey_of(drive, roads=[road("Pass", *corners)])), order=Order.ROUTE)
    assert [stop["chainage_m"] for stop in stops] == pytest.approx([100, 300, 517, 717], abs=5)


def test_a_site_that_was_seen_from_both_directions_is_one_stop():
    there, back = (
        drive_past(through((0, 0), (200, 0)), (50, "D40")),
        drive_past(through((200, 0), (0, 0)), (148, "D40"), seed=2),
    )
    (stop,) = list_stops(analyse(outings.survey_of(there, back)))
    assert (stop["side"], stop["defects"], stop["quantity"]) == ("both directions", 2, 2)


def test_the_driving_order_is_near_the_shortest():
    ratios = []
    for seed in range(10):
        places = np.random.default_rng(seed).uniform(0, 5000, (7, 2))
        drive = drive_past(through((0, 0), (90, 0)))
        drive.observations = [Observation(n, "D40", 0.9, n, camera=outings.place(*at)) for n, at in enumerate(places)]
        stops = list_stops(analyse(outings.survey_of(drive)), order=Order.ROUTE)
        where = [outings.place(*at) for at in places]
        found = [where.index([stop["longitude"], stop["latitude"]]) for stop in stops]
        lengths = np.linalg.norm(np.diff(places[[found, *permutations(range(7))]], axis=1), axis=2).sum(axis=1)
        assert sorted(found) == list(range(7))
        ratios.append(lengths[0] / lengths.min())
    assert np.mean(ratios) < 1.02
