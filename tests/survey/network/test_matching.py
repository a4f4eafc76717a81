import numpy as np
import pytest

from rdd.survey.network.matching import match_routes, nearest_roads
from rdd.survey.network.reading import read_roads
from survey.network import towns
from survey.network.towns import route
from survey.outings import place, road

# Side Street ends a metre short of High Street. The Yard runs 10 m beside that, and joins nothing.
TOWN = [
    road("High Street", (0, 0), (1000, 0)),
    road("Side Street", (300, 400), (300, 1)),
    road("Yard", (100, 10), (200, 10)),
]


def assert_legs(roads, corners, *expected, within=8):
    """Each leg is expected as its street, and the metres along its line at which it begins and ends."""
    (legs,) = match_routes(roads, [route(*corners)])
    assert [leg.road.street for leg in legs] == [street for street, *_ in expected]
    for leg, (_, *ends) in zip(legs, expected, strict=True):
        shares = np.take(leg.shares, [0, -1])
        assert (shares if leg.forward else 1 - shares) * leg.road.length == pytest.approx(ends, abs=within)
        assert sorted(leg.shares) == leg.shares and sorted(leg.metres) == leg.metres
    return legs


def test_the_road_that_was_driven_is_taken_and_not_the_nearest():
    assert_legs(TOWN, [(0, 7), (300, 7), (300, 400)], ("High Street", 0, 300), ("Side Street", 399, 0))


@pytest.mark.parametrize("turn", [40, 97, 300, 555, 1000])
def test_a_car_turns_round_anywhere(turn):
    there_and_back = [(0, -2), (turn, -2), (turn, 2), (0, 2)]
    assert_legs(TOWN, there_and_back, ("High Street", 0, turn), ("High Street", turn, 0))


def test_a_car_reverses_in_a_one_way_street():
    one_way = [road("Lane", (0, 0), (1000, 0), backward=False)]
    assert_legs(one_way, [(0, 0), (200, 0), (120, 0)], ("Lane", 0, 200), ("Lane", 200, 120))


def test_a_dual_carriageway_is_told_by_its_direction():
    east, west = road("East", (0, 0), (500, 0), backward=False), road("West", (500, 10), (0, 10), backward=False)
    assert_legs([east, west], [(0, 7), (500, 7)], ("East", 0, 500))


def test_a_short_cut_off_the_network_does_not_survey_the_long_way_round():
    loop = [road("Loop", (0, 0), (200, 0), (200, 900), (320, 900), (320, 0), (500, 0))]
    legs = assert_legs(loop, [(0, 0), (500, 0)], ("Loop", 0, 200), ("Loop", 2120, 2300), within=12)
    assert legs[1].metres[0] - legs[0].metres[-1] == pytest.approx(120, abs=30)


def test_a_car_park_is_off_the_network():
    corners = [(400, 0), (500, 0), (500, -80), (540, -80), (540, 0), (700, 0)]
    assert_legs(TOWN, corners, ("High Street", 400, 500), ("High Street", 540, 700), within=12)


def test_a_gap_in_the_owners_lines_costs_no_road():
    roads = [road("A", (0, 0), (197, 0)), road("B", (203, 0), (400, 0))]
    legs = assert_legs(roads, [(0, 0), (400, 0)], ("A", 0, 197), ("B", 0, 197))
    assert legs[1].metres[0] - legs[0].metres[-1] < 11


def test_a_hairpin_and_a_ring_are_followed():
    hairpin = [(0, 0), (200, 0), (206, 6), (200, 12), (0, 12)]
    assert_legs([road("Pass", *hairpin)], hairpin, ("Pass", 0, 417))
    ring = [road("Ring", (0, 0), (100, 0), (100, 100), (0, 100), (0, 0))]
    assert_legs(ring, [(0, 80), (0, 0), (80, 0)], ("Ring", 320, 400), ("Ring", 0, 80))


@pytest.mark.parametrize("corners", [[(500, -300), (500, 300)], [(5000, 0), (5000, 600)]], ids=["crossing", "far away"])
def test_a_drive_off_the_network_has_no_leg(corners):
    assert_legs(TOWN, corners)
    assert_legs([], corners)


def test_no_route_changes_anothers_legs():
    first, second = route((0, 3), (300, 3), (300, 200)), route((900, 0), (100, 12))
    assert match_routes(TOWN, [second, first])[1] == match_routes(TOWN, [first])[0]


def test_a_lone_photo_gets_the_nearest_road():
    (near, share), far = nearest_roads(TOWN, np.array([place(303, 250), place(303, 900)]), 20)
    assert (near.street, round(share * near.length), far) == ("Side Street", 150, None)


@pytest.mark.slow
def test_noisy_drives_on_the_real_network(field):
    roads = read_roads(field / "roads/andorra.osm.pbf")
    trips = [towns.Driver(roads).trip(4000, seed) for seed in range(3)]
    right, defects, surveyed = np.sum([towns.survey_trip(roads, trip, 0) for trip in trips], axis=0)
    assert right / defects > 0.96 and surveyed == pytest.approx(sum(trip.surveyed for trip in trips), rel=0.03)
