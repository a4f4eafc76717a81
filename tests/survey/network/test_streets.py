from itertools import pairwise

import numpy as np
import pytest

from rdd.survey.network.reading import read_roads
from rdd.survey.network.streets import form_streets, street_starts
from survey.outings import place, road


def metres(*lines, name="High Street"):
    roads = form_streets([road(name, *corners, key=str(index)) for index, corners in enumerate(lines)])
    return [(each.street_id, each.branch, round(each.start_m), round(each.end_m)) for each in roads]


def test_the_metres_run_on_whatever_the_order_and_direction_of_the_lines():
    middle, west, east = [(100, 0), (250, 0)], [(100, 0), (0, 0)], [(250, 0), (300, 0)]
    assert metres(middle, west, east) == [("1", 0, 100, 250), ("1", 0, 100, 0), ("1", 0, 250, 300)]
    assert metres(west, middle, east) == [("2", 0, 200, 300), ("2", 0, 200, 50), ("2", 0, 50, 0)]


def test_high_streets_in_two_villages_are_two():
    assert metres([(0, 0), (100, 0)], [(3000, 0), (3100, 0)]) == [("0", 0, 0, 100), ("1", 0, 0, 100)]


def test_a_street_goes_on_beyond_a_roundabout():
    assert metres([(0, 0), (100, 0)], [(240, 0), (140, 0)]) == [("0", 0, 0, 100), ("0", 0, 200, 100)]


def test_a_side_arm_and_a_second_carriageway_follow_the_main_run():
    arm, west, east = [(100, 0), (100, 30)], [(0, 0), (100, 0)], [(100, 0), (200, 0)]
    assert metres(arm, west, east) == [("1", 1, 200, 230), ("1", 0, 0, 100), ("1", 0, 100, 200)]
    assert metres([(0, 0), (300, 0)], [(290, 15), (0, 15)]) == [("0", 0, 0, 300), ("0", 1, 300, 590)]


def test_a_ring_starts_somewhere():
    ring = metres(*pairwise([(0, 0), (200, 0), (200, 200), (0, 200), (0, 0)]))
    assert sorted(row[2:] for row in ring) == [(0, 200), (200, 400), (400, 600), (600, 800)]


def test_zero_is_named_by_the_street_that_passes_there():
    roads = [road("High Street", (0, 0), (500, 0)), road("Mill Lane", (200, 100), (200, 300), key="1")]
    roads = form_streets([*roads, road("MILL LANE", (200, 100), (200, 0), key="2")])
    assert street_starts(roads) == {"High Street": (*place(0, 0), None), "2": (*place(200, 0), "High Street")}
    assert roads[2].chainage(30) == pytest.approx(70, abs=0.1) and roads[1].chainage(30) == pytest.approx(130, abs=0.1)


def test_on_the_real_network_each_metre_of_a_street_is_one_place_whatever_area_is_read(field):
    everything = read_roads(field / "roads/andorra.osm.pbf")
    streets = {}
    for each in everything:
        streets.setdefault(each.street_id, []).append(sorted((each.start_m, each.end_m)))
    for spans in map(sorted, streets.values()):
        assert [start for start, _ in spans] == [0, *(end for _, end in spans[:-1])]
    near = read_roads(field / "roads/andorra.osm.pbf", near=np.array([(1.5985, 42.5670)]))
    touched = {each.street_id for each in near}
    assert 10 < len(near) < len(everything) / 3
    assert [(r.key, r.street_id, r.start_m) for r in near] == [
        (r.key, r.street_id, pytest.approx(r.start_m)) for r in everything if r.street_id in touched
    ]
