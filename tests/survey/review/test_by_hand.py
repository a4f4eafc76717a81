"""Ratings of stretches, and defects that a person adds."""

import shutil
from pathlib import Path

import pytest

from rdd.errors import UserError
from rdd.survey.review.adding import add_defect
from survey import outings, painted, simulation
from survey.outings import read, rows, through

BOX = (0.4, 0.6, 0.55, 0.8)


def drive(seed, *corners):
    way = through(*corners or [(0, 0), (210, 0)])
    return outings.drive(way, [], seed, noise=0, cracked=lambda metres: "dark" if 100 < metres < 150 else 10)


def rate(name, when="", folder="town", **words):
    """A copy of stretches.csv with a column more. `s2` is the second stretch."""
    listed = enumerate(rows(f"{folder}/stretches.csv"), 1)
    outings.write_rows(name, [row | {"Rating": words.get(f"s{n}", ""), "corrected_at": when} for n, row in listed])


def conditions(folder="town"):
    return [each["condition"] for each in read(Path(folder, "stretches.geojson"))]


@pytest.fixture
def town(tmp_path):
    return outings.store(tmp_path / "town", drive(2))


def test_a_rating_wins_even_where_the_road_was_not_seen_and_can_be_taken_back(rdd, town):
    rate("a.csv", s2="Heavy", s3="clean")
    assert "Stretch 2 is heavy, by hand" in rdd("review town a.csv")[1]
    assert conditions() == ["moderate", "heavy", "clean", "moderate"] and not Path("town/drive_again.csv").exists()
    assert [each["rank"] for each in read(town / "stretches.geojson")] == [2, 1, 4, 2]
    rate("b.csv", s2="none", s3="none")
    rdd("review town b.csv")
    assert "Lost: a.csv, line 3" in rdd("review town a.csv")[1]
    assert conditions() == ["moderate", "moderate", "not seen", "moderate"]


def test_a_rating_stays_on_its_side_of_its_road_through_merges_and_new_cuts(rdd, town, tmp_path):
    rate("a.csv", s2="heavy")
    rdd("review town a.csv")
    outings.store(tmp_path / "back", drive(1, (210, 0), (0, 0)))
    assert rdd("survey back town --stretch-length 25 --out all")[0] == 0
    heavy = [(each["route"], each["from_m"]) for each in read(Path("all/stretches.geojson")) if each["rank"] == 1]
    assert heavy == [(2, 50), (2, 75)]


def test_a_later_drive_replaces_a_rating_where_it_could_see(rdd, town, tmp_path):
    rate("a.csv", "2025-03-20T00:00:00Z", s1="heavy", s2="heavy", s3="heavy")
    rdd("review town a.csv")
    later = drive(30)
    later.routes[0].readings[:34, 2] = 1  # the first stretch was dark
    later.recordings = [outings.RECORDING | {"start": "2025-04-13T07:00:00Z"}]
    outings.store(tmp_path / "later", later)
    rdd("survey later --out town")
    assert conditions() == ["heavy", "moderate", "heavy", "moderate"]


@pytest.mark.parametrize(
    ("line", "word", "message"),
    [
        (None, "heavvy", "heavy"),
        ("LINESTRING (1 2)", "heavy", "leave that column"),
        ("LINESTRING (14.4 500, 14.4 501)", "heavy", "leave that column"),
        ("7", "heavy", "leave that column"),
        ("LINESTRING (10 50, 10.001 50)", "heavy", "no stretch of this survey"),
    ],
)
def test_a_file_with_a_bad_rating_changes_nothing(rdd, town, line, word, message):
    own = rows("town/stretches.csv")[0]["line"]
    outings.write_rows("a.csv", [{"line": own, "rating": "clean"}, {"line": line or own, "rating": word}])
    status, printed = rdd("review town a.csv")
    rdd("survey town --out town")
    assert status == 2 and "line 3" in printed and message in printed and conditions()[0] == "moderate"


def test_added_defects_keep_their_numbers_through_merges_and_move_with_their_pictures(drive_folder, rdd):
    out, shown, place = drive_folder
    shutil.copytree(out, "copy")
    assert add_defect(out, shown[1]["picture"], BOX, "pothole") == add_defect(out, shown[1]["picture"], BOX, "D40") == 1
    assert add_defect(Path("copy"), shown[3]["picture"], BOX, "D00") == 1
    assert rdd("survey copy --out out")[0] == 0
    first, second = read(out / "defects.geojson")
    assert (first["class"], first["status"], first["frame"]) == ("D40", "confirmed", shown[1]["picture"])
    assert (second["id"], second["class"], second["from_m"]) == (2, "D00", shown[3]["chainage_m"])
    assert (out / second["picture"]).is_file() and read(out / "stretches.geojson")[0]["score"] == pytest.approx(
        4, abs=0.2
    )
    moved = place(offset=1).defects[0]
    assert moved["properties"]["stretch"] == 1
    assert simulation.metres_between(moved["geometry"]["coordinates"], shown[1]["position"]) == pytest.approx(10, abs=1)
    for picture, box, name in [("a.jpg", BOX, "D40"), (first["frame"], BOX[::-1], "D40"), (first["frame"], BOX, "x")]:
        with pytest.raises(UserError):
            add_defect(out, picture, box, name)


@pytest.fixture(name="drive_folder")
def sound_road(tmp_path):
    video = painted.film(tmp_path / "a.mp4", simulation.Road(80), [step / 10 for step in range(50)], [(0, 10)])
    track = painted.log(tmp_path / "t.gpx", range(8), [(0, 10)])

    def place(**options):
        return painted.survey([video], tmp_path / "out", track, **options)

    return tmp_path / "out", place().street_pictures, place
