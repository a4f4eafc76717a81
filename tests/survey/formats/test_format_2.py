"""format_2.zip has two drawn drives and what commit 8be7c13 made of them.

`day1` was corrected with day1.csv, and merged with a second day into `town`, with roads and a comparison. There, defect
1 was rejected and 6 confirmed. day2.csv was saved from the second day's own report, and never applied.
"""

import shutil
from pathlib import Path
from zipfile import ZipFile

import pytest

from survey import painted
from survey.outings import read, rows

KEPT = ("id", "class", "status", "picture", "passes", "street", "stretch", "change", "latitude", "survey")


@pytest.fixture(autouse=True)
def stored(tmp_path):
    with ZipFile(Path(__file__).with_name("format_2.zip")) as archive:
        archive.extractall(tmp_path)


def kept(folder, names=KEPT):
    return [[row[name] for name in names] for row in rows(f"{folder}/defects.csv")]


def changes():
    return [(each["id"], each["earlier_id"], each["change"]) for each in read(Path("town/changes.geojson"))]


def test_a_town_opens_whole_with_its_numbers_corrections_streets_and_comparison(rdd):
    before, changed = kept("town"), changes()
    assert "Jobs: 3" in rdd("worklist town --out list.xlsx")[1] and not Path("town/survey.gpkg").exists()
    assert rdd("survey town --out town")[0] == 0 and not list(Path("town").glob("*edited*"))
    for hidden in Path("town").glob(".*"):
        hidden.unlink()
    assert rdd("survey town --out town")[0] == 0
    assert (kept("town"), changes()) == (before, changed) and rows("town/stretches.csv")[1]["length_m"] == "25.0"
    Path("undo.csv").write_text(f"survey,id,status,class\n{before[0][-1]},1,,\n")
    assert "Changed to open: defect 1" in rdd("review town undo.csv")[1]


def test_a_file_for_one_of_its_days_reaches_the_right_defect(rdd):
    assert "Changed to rejected: defect 6" in rdd("review town day2.csv")[1]


def test_its_footage_is_known_again_and_can_be_placed_anew(rdd, monkeypatch):
    monkeypatch.setattr("rdd.cli.survey.load_detector", lambda *options: painted.detector(pytest.fail))
    before = kept("town")
    assert rdd("survey card2 --track card2.gpx --out town")[0] == 0 and kept("town") == before
    names = ("id", "class", "picture", "survey")
    before, north = kept("day1", names), kept("day1", ["latitude"])
    assert rdd("survey card1 --track card1.gpx --offset 1 --out day1")[0] == 0
    assert kept("day1", names) == before and kept("day1", ["latitude"]) > north


def test_it_is_rated_by_estimates_until_its_footage_is_given_again(rdd):
    def bases():
        return {row["basis"] for row in rows("town/stretches.csv")} - {""}

    assert "estimate" in rdd("survey town --out town")[1] and bases() == {"estimated"}
    before, changed, holes = kept("town"), changes(), [row["potholes"] for row in rows("town/stretches.csv")]
    assert "add the --track" in rdd("survey card1 --out town")[1] and bases() == {"estimated"}
    status, printed = rdd("survey card1 card2 --track card1.gpx --track card2.gpx --out town")
    assert status == 0 and "estimate" not in printed and bases() == {"measured"}
    assert (kept("town"), changes()) == (before, changed) and list(Path("town/pictures").glob("street-*"))
    assert [row["potholes"] for row in rows("town/stretches.csv")] == holes


def test_another_days_clip_of_the_same_name_and_size_is_new(rdd):
    first, second = Path("card1/a.mp4"), Path("card2/a.mp4")
    findings = Path("day1/.findings.json")
    findings.write_text(findings.read_text().replace(f":{first.stat().st_size}}}", f":{second.stat().st_size}}}"))
    rdd("survey day1 --out new")
    assert "Passed over" not in rdd("survey card2 --track card2.gpx --out new")[1] and len(kept("new")) == 4


def test_an_unfinished_survey_goes_on(rdd, monkeypatch):
    calls = []
    counting = painted.detector(lambda pixels: calls.append(1) or painted.find_paint(pixels))
    monkeypatch.setattr("rdd.cli.survey.load_detector", lambda *options: counting)
    assert rdd("survey card2 --track card2.gpx --out interrupted")[0] == 0
    resumed = len(calls)
    rdd("survey card2 --track card2.gpx --out fresh")
    assert len(calls) - 2 * resumed == 25
    assert rows("interrupted/stretches.csv") == rows("fresh/stretches.csv")
    assert kept("interrupted", ["id", "class", "latitude"]) == kept("fresh", ["id", "class", "latitude"])


def test_a_folder_that_was_mailed_without_its_hidden_files_is_not_taken_for_footage(rdd):
    shutil.copytree("day1", "mailed", ignore=shutil.ignore_patterns(".*"))
    status, printed = rdd("survey mailed --out new")
    assert status == 2 and "hidden files" in printed
