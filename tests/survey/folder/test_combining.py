import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest

from survey import outings, painted, simulation
from survey.outings import read, through

EAST = through((0, 0), (600, 0))


@pytest.fixture
def days(tmp_path):
    for seed, places in ((1, (100, 300)), (2, (300, 500))):
        outings.store(tmp_path / f"day{seed}", outings.drive(EAST, [(at, "D40", 0.9) for at in places], seed, noise=2))


def ids(folder):
    return [each["id"] for each in read(Path(folder, "defects.geojson"))]


def correct(rdd, folder, row):
    Path("fix.csv").write_text(f"survey,id,status,class\n{row}\n")
    assert rdd(f"review {folder} fix.csv")[0] == 0


def test_merged_surveys_bring_their_pictures_and_corrections(rdd, days):
    correct(rdd, "day2", f"{2:016x},2,rejected,")
    assert rdd("survey day* --out town")[0] == 0
    shutil.rmtree("day1")
    assert rdd("survey town day2 --out county")[0] == 0
    for folder in ("town", "county"):
        defects = read(Path(folder, "defects.geojson"))
        assert [(each["id"], each["passes"]) for each in defects] == [(1, 1), (2, 2)]
        assert all(Path(folder, each["picture"]).is_file() for each in defects)


def test_a_town_grows_in_its_folder_and_loses_no_drive(rdd, days):
    rdd("survey day1 --out town")
    correct(rdd, "town", f"{1:016x},1,rejected,")
    status, printed = rdd("survey day2 --out town")
    assert status == 2 and "not among the inputs" in printed and ids("town") == [2]
    assert rdd("survey town day2 --out town")[0] == 0 and ids("town") == [2, 4]


def test_a_repair_holds_until_the_defect_is_found_again(rdd, days):
    correct(rdd, "day1", f"{1:016x},1,repaired,\n{1:016x},2,repaired,")
    rdd("survey day1 day2 --out town")
    assert ids("day1") == [] and ids("town") == [2, 4]


def test_footage_joins_a_survey(rdd, days, tmp_path):
    surface = simulation.Road(30)
    painted.paint(surface, painted.POTHOLE, 0, 10)
    painted.film(tmp_path / "a.mp4", surface, [index / 15 for index in range(30)], [(0, 10)])
    painted.log(tmp_path / "a.gpx", range(3), [(0, 10)])
    for _ in range(2):
        assert rdd("survey day1 a.mp4 --out town")[0] == 0 and ids("town") == [1, 2, 3]
    assert rdd("survey a.mp4 --out town")[0] == 2 and ids("town") == [1, 2, 3]


def test_changes_go_when_the_comparison_does(rdd, days):
    assert "1 new, 1 still there, 1 not found again" in rdd("survey day2 --since day1 --out town")[1]
    rdd("survey town --out town")
    assert not Path("town/changes.geojson").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("survey day1 --camera-height 1.5 --out town", "taken as it is"),
        ("survey day1 --since nowhere --out town", "holds no survey"),
        ("survey day1 --since day1 --out day1", "choose another --out"),
    ],
)
def test_mistakes_write_nothing(rdd, days, line, message):
    status, printed = rdd(line)
    assert status == 2 and message in printed and not Path("town").exists()


def test_a_survey_cannot_have_another_file_copied(rdd, days):
    stored = Path("day1/.findings.json")
    stored.write_text(stored.read_text().replace("pictures/1-00001.jpg", "../private.jpg"))
    assert "is damaged" in rdd("survey day1 --out town")[1]


def test_a_survey_of_version_0_1_0_is_merged_compared_and_corrected(rdd, tmp_path):
    with ZipFile(Path(__file__).with_name("version_0_1_0.zip")) as archive:
        archive.extractall(tmp_path)
    old = read(Path("finished/defects.geojson"))
    assert "not finished" in rdd("survey interrupted --out never")[1]
    assert rdd("survey finished --out merged")[0] == 0
    merged = read(Path("merged/defects.geojson"))
    assert sum(each["passes"] for each in merged) == len(old)
    assert all(
        (each["camera_latitude"], each["class"]) in [(o["camera_latitude"], o["class"]) for o in old] for each in merged
    )
    assert "not seen" not in Path("merged/stretches.csv").read_text()

    assert rdd("survey card/GX010007.MP4 card/GX020007.MP4 --track track.gpx --since finished --out now")[0] == 0
    changes = read(Path("now/changes.geojson"))
    assert [(each["earlier_id"], each["change"]) for each in changes[:5]] == [(n, "still") for n in range(1, 6)]

    key = Path("merged/defects.csv").read_text().split(",")[-1].strip()
    assert key in Path("finished/report.html").read_text()
    correct(rdd, "finished", f"{key},3,rejected,")
    assert ids("finished") == [1, 2, 4, 5, 6, 7, 8, 9]


def test_a_survey_is_footage_only_where_it_lies_among_its_own(rdd, days, tmp_path):
    painted.save_photo(tmp_path / "day1/screenshot.jpg")
    assert rdd("survey day1 --out town")[0] == 0 and ids("town") == [1, 2]
    painted.save_photo(tmp_path / "card/a.jpg")
    rdd("survey card --out card")
    painted.save_photo(tmp_path / "card/b.jpg")
    assert "2 photos" in rdd("survey card --out again")[1]


def test_corrections_made_before_a_survey_grew_still_apply(rdd, days, tmp_path):
    rdd("survey day1 day2 --out town")
    key = Path("town/defects.csv").read_text().split(",")[-1].strip()
    outings.store(tmp_path / "day3", outings.drive(EAST, [(400, "D00", 0.9)], 3))
    rdd("survey town day3 --out town")
    correct(rdd, "town", f"{key},4,rejected,")
    assert ids("town") == [1, 2, 5]
