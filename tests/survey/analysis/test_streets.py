import pytest

from rdd.survey.records import Observation
from survey import outings
from survey.outings import place, road, through
from survey.painted import properties

# Side Street ends a metre short of High Street. The Yard runs 10 m beside that, and joins nothing.
TOWN = [
    road("High Street", (0, 0), (600, 0), key="7"),
    road("Side Street", (300, 400), (300, 1), key="8"),
    road("Yard", (100, 10), (200, 10), key="9"),
]


def results(way, defects=(), roads=TOWN, seed=1):
    drive = outings.drive(way, [(metres, "D40", 0.9) for metres in defects], seed, noise=0, ahead=(0, 0))
    return outings.results(drive, roads=roads)


def test_defects_get_the_street_that_was_driven_and_not_the_nearest(capfd):
    found = results(through((0, 7), (300, 7), (300, 400)), [150, 393])
    first, second = properties(found.defects)
    assert (first["street"], first["road_id"], second["street"]) == ("High Street", "7", "Side Street")
    assert not capfd.readouterr().out
    assert (first["chainage_m"], second["chainage_m"]) == pytest.approx((150, 300), abs=2)
    streets = {row["street"]: row for row in properties(found.streets)}
    assert streets["High Street"]["driven_m"] == pytest.approx(300, abs=3)
    assert streets["High Street"]["score"] == pytest.approx(200 / 300, abs=0.1)
    assert [(row["street"], row["rank"]) for row in properties(found.streets)] == [
        ("High Street", 1),
        ("Side Street", 2),
        ("Yard", None),
    ]


def test_stretches_have_the_same_ids_wherever_a_drive_starts_and_each_side_its_own():
    def stretch(start, end, metres):
        found = results(through((start, 0), (end, 0)), [metres])
        (own,) = (
            each for each in properties(found.stretches) if each["id"] == found.defects[0]["properties"]["stretch"]
        )
        return own["id"], own["from_m"], own["to_m"], own["score"]

    assert stretch(0, 590, 425) == stretch(333, 555, 92) == ("7/9F", 400, 450, 4.2)
    assert stretch(590, 0, 165) == ("7/9B", 400, 450, 4.2)


def test_a_stretch_that_was_only_entered_is_not_clean():
    conditions = [each["condition"] for each in properties(results(through((340, 0), (460, 0))).stretches)]
    assert conditions == ["not seen", "clean", "clean", "not seen"]


@pytest.mark.parametrize("corners", [[(500, -300), (500, 300)], [(5000, 0), (5000, 600)]], ids=["crossing", "far away"])
def test_a_drive_off_the_network_keeps_its_own_stretches(corners):
    found = results(through(*corners), [300])
    assert {each["street"] for each in properties(found.stretches + found.defects)} == {None}
    assert len(found.stretches) == 12 and "off the network" in found.warnings[0]


def test_a_drive_that_leaves_the_network_is_covered_once():
    found = results(through((0, 0), (500, 0), (500, -300)), [100, 700])
    assert [each["street"] for each in properties(found.defects)] == ["High Street", None]
    assert found.summary.rated_m == pytest.approx(800, abs=35)


def test_a_lone_photo_gets_the_street_that_it_lies_on():
    drive = outings.drive(through((0, 0), (90, 0)), [], 1)
    drive.observations = [Observation(n, "D40", 0.9, 1, camera=place(303, north)) for n, north in ((1, 250), (2, 900))]
    near, far = properties(outings.results(drive, roads=TOWN).defects)
    assert (near["street"], round(near["chainage_m"]), far["street"]) == ("Side Street", 150, None)


def test_two_streets_of_one_name_are_two_and_metres_run_on_along_one():
    roads = [road("High Street", (0, 0), (200, 0), key="1"), road("High Street", (400, 0), (200, 0), key="2")]
    found = results(through((0, 0), (400, 0)), [330], [*roads, road("High Street", (0, 900), (90, 900), key="3")])
    assert [(each["street_id"], round(each["length_m"])) for each in properties(found.streets)] == [
        ("1", 400),
        ("3", 90),
    ]
    assert properties(found.defects)[0]["chainage_m"] == pytest.approx(330, abs=2)
    assert sorted(round(each["from_m"]) for each in properties(found.stretches)) == list(range(0, 400, 50))
