"""A folder takes in surveys and footage, again and again."""

import json
import shutil
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from survey import outings, painted, simulation
from survey.outings import read, rows, survey_id, through

EAST = through((0, 0), (600, 0))


@pytest.fixture
def days(tmp_path):
    for seed, places in ((1, (100, 300)), (2, (300, 500))):
        outings.store(tmp_path / f"day{seed}", outings.drive(EAST, [(at, "D40", 0.9) for at in places], seed, noise=2))


def ids(folder):
    return [each["id"] for each in read(Path(folder, "defects.geojson"))]


def correct(rdd, folder, statuses, key=None):
    lines = "".join(f"{key or survey_id(folder)},{number},{status},\n" for number, status in statuses.items())
    Path("fix.csv").write_text(f"survey,id,status,class\n{lines}")
    return rdd(f"review {folder} fix.csv")


def film(name, day, start=0):
    """20 m of road with one pothole, and a track `name`.gpx."""
    surface, path = simulation.Road(30), Path(name, "a.mp4")
    painted.paint(surface, painted.POTHOLE, 0, 10)
    path.parent.mkdir(exist_ok=True)
    painted.film(path, surface, np.arange(30) / 15, [(0, 10)], created=simulation.START + timedelta(day))
    places = [simulation.position(start + 10 * second) for second in range(3)]
    simulation.write_gpx(Path(f"{name}.gpx"), 86400 * day + np.arange(3), places)
    return path


def test_chapters_of_one_video_are_no_copies_but_a_chapter_in_two_folders_is(rdd):
    first = film("card", 0).rename("card/GX010057.MP4")
    Path("card/backup").mkdir()
    for name in ("card/GX020057.MP4", "card/backup/GX010057.MP4"):
        shutil.copy(first, name)
    assert "Passed over" in rdd("survey card --out town")[1]
    assert sorted(Path(row["source"]).name for row in rows("town/defects.csv")) == ["GX010057.MP4", "GX020057.MP4"]


def write_roads(**streets):
    lines = {name: [outings.place(*corner) for corner in corners] for name, corners in streets.items()}
    features = [
        {"type": "Feature", "geometry": {"type": "LineString", "coordinates": line}, "properties": {"name": name}}
        for name, line in lines.items()
    ]
    Path("roads.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def test_the_store_and_the_pictures_are_the_whole_survey(rdd, days):
    correct(rdd, "day2", {2: "rejected"})
    assert rdd("survey day* --out town")[0] == 0
    shutil.rmtree("day1")
    shutil.copytree("town/pictures", "mailed/pictures")
    shutil.copy("town/survey.gpkg", "mailed")
    assert rdd("survey mailed day2 --out county")[0] == 0
    for folder in ("town", "county"):
        defects = read(Path(folder, "defects.geojson"))
        assert [(each["id"], each["passes"]) for each in defects] == [(1, 1), (2, 2)]
        assert all(Path(folder, each["picture"]).is_file() for each in defects)


def test_a_missing_picture_is_named_and_comes_with_a_later_merge(rdd, days):
    lost = Path("day1", rows("day1/defects.csv")[0]["picture"])
    content = lost.read_bytes()
    lost.write_bytes(content[:100])
    status, printed = rdd("survey day1 day2 --out town")
    assert status == 1 and f"{lost.name} is missing or broken" in printed and len(list(Path().glob("town/*/*"))) == 3
    lost.write_bytes(content)
    assert rdd("survey day1 --out town")[0] == 0 and Path("town/pictures", lost.name).read_bytes() == content


@pytest.mark.parametrize("status", ["rejected", "repaired"])
@pytest.mark.parametrize("is_late", [False, True])
def test_a_later_sighting_that_no_one_has_reviewed_is_open(rdd, days, status, is_late):
    key = survey_id("day1")
    rdd("survey day1 --out town")
    if is_late:
        rdd("survey day2 --out town")
    correct(rdd, "town", {1: status, 2: status}, key)
    rdd("survey day2 --out town")
    assert ids("town") == [2, 3]


def test_a_rejected_sighting_has_no_say_in_a_defect_that_another_drive_saw(rdd, days):
    real = rows("day2/defects.csv")[0]
    correct(rdd, "day1", {2: "rejected"})
    rdd("survey day1 day2 --out town")
    merged = rows("town/defects.csv")[1]
    assert all(merged[name] == real[name] for name in ("picture", "latitude", "longitude", "passes"))


def test_a_file_for_one_copy_of_a_folder_does_not_reach_the_other_copys_defects(rdd, days, tmp_path):
    outings.store(tmp_path / "day3", outings.drive(EAST, [(400, "D00", 0.9)], 3))
    shutil.copytree("day1", "copy")
    rdd("survey day2 --out day1")
    rdd("survey day3 --out copy")
    key = survey_id("day1")
    assert correct(rdd, "copy", {3: "rejected"}, key)[0] == 2
    rdd("survey day1 --out copy")
    assert "Changed to rejected: defect 4" in correct(rdd, "copy", {3: "rejected"}, key)[1] and ids("copy") == [1, 2, 3]


def test_each_days_card_is_added_and_what_the_town_holds_is_passed_over(rdd, monkeypatch):
    first = film("card", 0).rename("monday.mp4")
    assert rdd("survey monday.mp4 --track card.gpx --out town")[0] == 0
    before = rows("town/defects.csv")[0]
    film("card", 1, start=500)
    shutil.copy(first, "card/renamed.mp4")
    for _ in range(2):
        status, printed = rdd("survey card --track card.gpx --out town")
        assert status == 0 and "Passed over" in printed and "renamed.mp4" in printed and ids("town") == [1, 2]
        monkeypatch.setattr("rdd.cli.survey.load_detector", lambda *options: painted.detector(pytest.fail))
    assert rdd("survey monday.mp4 --out town")[0] == 0 and not Path("town/.work").exists()
    assert rows("town/defects.csv")[0] | {"survey": ""} == before | {"survey": ""}
    assert "add its --track" in rdd("survey monday.mp4 --offset 1 --out town")[1]
    assert "differs in its --spacing" in rdd("survey card --spacing 5 --out town")[1]


def test_two_searches_of_one_clip_count_once_even_without_positions(rdd, monkeypatch):
    def other_processor(pixels):
        found = painted.find_paint(pixels)
        return replace(found, boxes=found.boxes + 0.3, scores=found.scores + 0.01)

    film("card", 0)
    rdd("survey card --out office")
    monkeypatch.setattr("rdd.cli.survey.load_detector", lambda *options: painted.detector(other_processor))
    rdd("survey card --out laptop")
    assert survey_id("office") != survey_id("laptop")
    rdd("survey office laptop --out town")
    assert [(row["id"], row["passes"]) for row in rows("town/defects.csv")] == [("1", "1")]
    correct(rdd, "town", {1: "rejected"}, survey_id("laptop"))
    assert ids("town") == []


def test_roads_comparison_and_stretch_length_stay(rdd, days, tmp_path):
    write_roads(High=[(0, 0), (600, 0)], Far=[(0, 9000), (600, 9000)])
    printed = rdd("survey day2 --since day1 --roads roads.geojson --stretch-length 100 --out town")[1]
    assert "1 new, 1 still there, 1 not found again" in printed and len(rows("town/streets.csv")) == 1
    outings.store(tmp_path / "day3", outings.drive(through((0, 9000), (600, 9000)), [(50, "D40", 0.9)], 3, noise=1))
    outings.store(tmp_path / "day4", outings.drive(EAST, [], 4, noise=1))
    Path("roads.geojson").rename("moved.geojson")
    assert rdd("survey day4 --out town")[0] == 0
    assert "repeat the command with --roads" in rdd("survey day3 --out town")[1] and ids("town") == [1, 2]
    Path("moved.geojson").rename("roads.geojson")
    assert rdd("survey day3 --out town")[0] == 0
    assert [row["street"] for row in rows("town/defects.csv")] == ["High", "High", "Far"]
    assert len(read(Path("town/changes.geojson"))) == 3 and float(rows("town/stretches.csv")[1]["length_m"]) == 100


def test_an_export_that_the_user_changed_is_kept(rdd, days):
    Path("day1/defects.csv").write_text("my notes")
    status, printed = rdd("survey day2 --out day1")
    assert status == 0 and "kept as defects-edited-1.csv" in printed and len(rows("day1/defects.csv")) == 3
    rdd("survey day1 --stretch-length 20 --out day1")
    assert [path.read_text() for path in Path("day1").glob("*edited*")] == ["my notes"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("survey day1 --camera-height 1.5 --out town", "do not apply to a finished survey"),
        ("survey day1 --since nowhere --out town", "holds no survey"),
        ("survey day1 --since day1 --out day1", "choose another --out"),
        ("survey day1 --since day2 --out town", "later than this survey"),
    ],
)
def test_mistakes_write_nothing(rdd, days, line, message):
    status, printed = rdd(line)
    assert status == 2 and message in printed and not Path("town").exists()


def test_a_survey_beside_its_footage_is_that_survey_and_other_pictures_there_are_no_footage(rdd, days, tmp_path):
    painted.save_photo(tmp_path / "day1/screenshot.jpg")
    assert rdd("survey day1 --out town")[0] == 0 and ids("town") == [1, 2]
    film("card", 5)
    rdd("survey card --track card.gpx --out card")
    correct(rdd, "card", {1: "confirmed"})
    assert rdd("survey card --out again")[0] == 0
    assert [(row["status"], bool(row["latitude"])) for row in rows("again/defects.csv")] == [("confirmed", True)]
