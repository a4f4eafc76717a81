from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from rdd.survey.records import Observation
from survey import outings, painted, simulation
from survey.outings import drive, results, road, through
from survey.painted import properties

EAST = through((0, 0), (600, 0))
ROADS = pytest.mark.parametrize("roads", [None, [road("High Street", (-50, 0), (1000, 0))]], ids=["alone", "on roads"])


def holes(*places, score=0.9):
    return [(metres, "D40", score) for metres in places]


def surveyed(found):
    return sum(each["seen_m"] for each in properties(found.stretches))


@ROADS
def test_a_second_pass_counts_once_and_neighbours_stay_apart(roads):
    defects = [*holes(100, 108, 300), (300, "D00", 0.9)]
    found = results(*[drive(EAST, defects, seed) for seed in (1, 2, 3)], roads=roads)
    assert [(each["id"], each["passes"]) for each in properties(found.defects)] == [(1, 3), (2, 3), (3, 3), (4, 3)]
    assert sum(each["defects"] or 0 for each in properties(found.stretches)) == 4
    assert surveyed(found) == pytest.approx(600, abs=50)


@ROADS
def test_the_two_sides_of_a_road_stay_apart(roads):
    drives = [drive(EAST, holes(300), 1, noise=1), drive(through((600, 0), (0, 0)), holes(312), 2, noise=1)]
    found = results(*drives, roads=roads)
    assert len({each["stretch"] for each in properties(found.defects)}) == 2
    assert surveyed(found) == pytest.approx(1200, abs=40)


@ROADS
def test_a_pass_that_goes_further_adds_only_the_new_road(roads):
    drives = [drive(EAST, holes(450), 1, noise=1), drive(through((300, 0), (900, 0)), holes(150, 500), 2, noise=1)]
    found = results(*drives, roads=roads)
    assert [(each["id"], each["passes"]) for each in properties(found.defects)] == [(1, 2), (2, 1)]
    assert surveyed(found) == pytest.approx(900, abs=30)


def test_a_second_lap_of_one_recording_counts_once():
    block = [(0, 0), (200, 0), (200, 100), (0, 100)]
    found = results(drive(through(*block, *block, (0, 0)), holes(100, 400, 700, 1000), 1, noise=2))
    assert [each["passes"] for each in properties(found.defects)] == [2, 2]
    assert surveyed(found) == pytest.approx(600, abs=40)


def test_a_parallel_street_is_another_road():
    drives = [drive(through((0, north), (600, north)), holes(300), seed, noise=0) for seed, north in ((1, 0), (2, 23))]
    assert len(results(*drives).defects) == 2


def test_a_front_and_a_rear_camera_count_once(tmp_path):
    surface, times = simulation.Road(80), np.arange(0, 6, 1 / 15)
    for near in (15, 30, 45):
        painted.paint(surface, painted.POTHOLE, 0, near)
    for name, backward in (("front", False), ("rear", True)):
        painted.film(tmp_path / f"{name}.mp4", surface, times, [(0, 10)], simulation.Camera(backward=backward))
    found = painted.survey([tmp_path], tmp_path / "out", painted.log(tmp_path / "t.gpx", range(8), [(0, 10)]))
    assert [each["passes"] for each in properties(found.defects)] == [2, 2, 2]


@ROADS
def test_changes_since_an_earlier_survey(roads):
    before = drive(EAST, holes(25, 125, 225, 325) + holes(425, score=0.2), 1, noise=0, ahead=(0, 0))
    now = holes(25, 175, 325, 700) + holes(225, score=0.2)
    now = drive(through((100, 0), (900, 0)), now, 2, noise=0, ahead=(0, 0), model="other")
    found = results(now, roads=roads, earlier=[before])
    changes = [(each["id"], each["earlier_id"], each["change"]) for each in properties(found.changes)]
    assert changes == [
        (1, 2, "still"),
        (2, None, "new"),
        (3, None, "still"),
        (5, 1, "not seen"),
        (7, 3, "gone"),
        (8, 4, "still"),
    ]
    assert found.defects[3]["properties"]["change"] is None and "different model" in found.warnings[0]
    assert {each["street"] for each in properties(found.changes)} == {roads and "High Street"}
    scores = [(each["earlier_score"], each["score"]) for each in properties(found.stretches)]
    assert scores[:4] == [(4.2, 4.2), (0, 0), (4.2, 0), (0, 4.2)] and scores[-2] == (None, 4.2)


def test_a_weak_sighting_is_kept_but_is_no_defect(tmp_path):
    surface, times = simulation.Road(60), np.arange(0, 4, 1 / 15)
    painted.paint(surface, painted.POTHOLE, 0, 20)
    video = painted.film(tmp_path / "a.mp4", surface, times, [(0, 10)])
    track = painted.log(tmp_path / "t.gpx", range(6), [(0, 10)])
    painted.survey([video], tmp_path / "before", track)
    strict = replace(painted.detector(), score_thr=0.95, version="strict")
    found = painted.survey([video], tmp_path / "now", track, strict, since=tmp_path / "before")
    assert not found.defects and [each["change"] for each in outings.read(tmp_path / "now/changes.geojson")] == [
        "still"
    ]
    assert (tmp_path / "now" / found.changes[0]["properties"]["picture"]).is_file()


@ROADS
def test_gps_errors_and_wavering_scores_make_no_stretch_worse(roads):
    places = range(55, 600, 50)
    before = drive(EAST, holes(*places[1:]) + holes(places[0], score=0.2), 1)
    found = results(drive(EAST, holes(*places), 2), roads=roads, earlier=[before])
    compared = [each for each in properties(found.stretches) if each["defects"]]
    assert len(compared) > 5 and all(each["score"] == each["earlier_score"] for each in compared)


@pytest.mark.parametrize(("apart", "count"), [(5, 1), (15, 2)])
def test_lone_photos_of_two_visits_count_once_only_close_together(apart, count):
    visits = drive(EAST, [], 1)
    visits.observations = [Observation(n + 1, "D40", 0.9, n, camera=outings.place(apart * n, 500)) for n in range(2)]
    assert len(results(visits).defects) == count


def test_a_sighting_between_two_defects_does_not_make_them_one():
    days = [drive(EAST, holes(at), seed, noise=0, ahead=(0, 0)) for seed, at in ((1, 314), (2, 300), (3, 330))]
    for order in permutations(days):
        assert sorted(each["passes"] for each in properties(results(*order).defects)) == [1, 2]


def test_a_street_that_got_worse_where_it_was_compared_is_worse():
    before = drive(through((0, 0), (100, 0)), holes(25), 1, noise=0, ahead=(0, 0))
    now = drive(through((0, 0), (1000, 0)), holes(25, 75), 2, noise=0, ahead=(0, 0))
    (street,) = properties(results(now, roads=[road("High Street", (0, 0), (1000, 0))], earlier=[before]).streets)
    assert street["compared_m"] == pytest.approx(100, abs=1) and street["score_change"] == 2.1
    assert street["score"] > street["earlier_score"]


def test_damage_on_road_that_only_one_survey_saw_is_no_change():
    before = drive(through((0, 0), (140, 0)), holes(20), 1, noise=0, ahead=(0, 0))
    now = drive(through((0, 0), (150, 0)), holes(20, 142), 2, noise=0, ahead=(0, 0))
    found = results(now, roads=[road("High Street", (0, 0), (1000, 0))], earlier=[before])
    assert [each["change"] for each in properties(found.defects)] == ["still", None]
    assert [each["score"] - each["earlier_score"] for each in properties(found.stretches)] == [0, 0, 0]
