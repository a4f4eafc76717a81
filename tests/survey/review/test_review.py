import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from rdd.data.dataset import load_dataset
from rdd.io.images import read_image
from rdd.predictor.networks import find_model
from survey import outings, painted, simulation
from survey.outings import read

HEADER = "survey,id,status,class\n"


@pytest.fixture
def key(tmp_path):
    """The id of a survey of four potholes, in the folder `town`."""
    defects = [(metres, "D40", 0.9) for metres in (25, 75, 125, 175)]
    drive = outings.drive(outings.through((0, 0), (210, 0)), defects, 1, noise=0)
    outings.store(tmp_path / "town", drive, roads=[outings.road("High Street", (0, 0), (200, 0))])
    return outings.survey_id(tmp_path / "town")


def files():
    return {path.name: path.read_bytes() for path in Path("town").glob("[!.]*.*")}


def state():
    return {each["id"]: (each["status"], each["class"]) for each in read(Path("town/defects.geojson"))}


def edit(name, written, **changes):
    """A copy of defects.csv. `changes` has a column's new cells by id."""
    cells = [row | {column: new.get(int(row["id"]), row[column]) for column, new in changes.items()} for row in written]
    outings.write_rows(name, cells)


@pytest.mark.parametrize(
    ("encoding", "separator", "title"), [("utf-8-sig", ",", ""), ("utf-16", "\t", ""), ("cp1252", ";", "Prüfung\n\n")]
)
def test_corrections_reach_every_result_and_can_be_undone(rdd, key, encoding, separator, title):
    before, untouched = files(), state()
    rows = f"{key},1,Rejected,\n{key},2,,alligator crack\n{key},3,repaired,\n{key},4,confirmed,D40\n,,,\n"
    Path("fix.csv").write_text(title + (HEADER + rows).replace(",", separator), encoding=encoding)
    status, printed = rdd("review town fix.csv")
    assert status == 0 and "Changed to rejected: defect 1 Changed to class D20: defect 2" in printed
    assert state() == {2: (None, "D20"), 4: ("confirmed", "D40")}
    assert [stretch["potholes"] for stretch in read(Path("town/stretches.geojson"))] == [0, 0, 0, 1]
    assert all(content != before[name] for name, content in files().items())
    Path("undo.csv").write_text(HEADER + "".join(f"{key},{number},,\n" for number in range(1, 5)))
    assert rdd("review town undo.csv")[0] == 0
    assert state() == untouched and files()["stretches.csv"] == before["stretches.csv"]


def test_a_row_of_totals_under_the_list_is_passed_over(rdd, key):
    Path("fix.csv").write_text(f"{HEADER}{key},1,rejected,\n,Total,,\n")
    assert rdd("review town fix.csv")[0] == 0 and list(state()) == [2, 3, 4]


def test_copies_of_the_list_change_only_what_was_edited_in_them(rdd, key):
    written = outings.rows("town/defects.csv")
    edit("ann.csv", written, status={1: "rejected", 2: "rejected"}, **{"class": {3: "D20"}})
    edit("bob.csv", written, status={2: "open", 3: "confirmed"})
    rdd("review town ann.csv")
    rdd("review town bob.csv")
    after = {2: (None, "D40"), 3: ("confirmed", "D20"), 4: (None, "D40")}
    assert state() == after
    printed = rdd("review town ann.csv")[1]
    assert "ann.csv, line 3, says rejected for defect 2, but a later decision says open" in printed
    assert "No defect changed" in printed and state() == after
    edit("ann.csv", outings.rows("town/defects.csv"), status={2: "rejected", 3: ""})
    rdd("review town ann.csv")
    assert state() == {3: (None, "D20"), 4: (None, "D40")}


def test_a_list_without_a_revision_undoes_nothing(rdd, key):
    written = [{name: row[name] for name in row if name != "revision"} for row in outings.rows("town/defects.csv")]
    edit("ann.csv", written, status={1: "confirmed"}, **{"class": {1: "D20"}})
    edit("bob.csv", written, status={2: "rejected"})
    rdd("review town ann.csv")
    rdd("review town bob.csv")
    assert state() == {1: ("confirmed", "D20"), 3: (None, "D40"), 4: (None, "D40")}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("beef,1,rejected,", "is for survey 'beef'"),
        ("{},9,rejected,", "has the id '9'"),
        ("{},1,rejcted,", "Did you mean rejected?"),
        ("{},1,,puddle", "has the class 'puddle'"),
        ("{},2,confirmed,", "a second time"),
        ("{},1,confirmed,,Monday", "has the time 'Monday'"),
        ("{},1,confirmed,,,7", "has the revision '7'"),
    ],
)
def test_a_file_with_a_mistake_changes_nothing(rdd, key, row, message):
    before = files()
    Path("fix.csv").write_text(f"{HEADER.strip()},corrected_at,revision\n{key},2,rejected,\n{row.format(key)}\n")
    status, printed = rdd("review town fix.csv")
    assert status == 2 and "line 3" in printed and message in printed and files() == before


@pytest.mark.slow
def test_from_footage_through_corrections_to_a_fine_tuned_model(rdd, tmp_path):
    road = simulation.Road(90)
    for label, left, near in [(1, -0.9, 10), (1, 0.2, 10), (1, 0, 25), (0, 0, 40), (1, 0, 55), (0, 0, 70)]:
        painted.paint(road, label, left, near)
    Path("card").mkdir()
    painted.film(tmp_path / "card/a.mp4", road, np.arange(0, 8, 1 / 15), [(0, 10)])
    painted.log(tmp_path / "card/a.gpx", range(9), [(0, 10)])
    rdd("survey card --out town")
    # The list of defects, edited in a spreadsheet, is a file of corrections too.
    rows = list(csv.DictReader(Path("town/defects.csv").read_text(encoding="utf-8-sig").splitlines()))
    for row, status in zip(rows, ["confirmed", "", "rejected", "confirmed", "confirmed", ""], strict=True):
        row["status"] = status
    rows[5]["class"] = "D10"
    Path("fix.csv").write_text("\n".join(",".join(cells) for cells in [rows[0], *map(dict.values, rows)]))
    assert rdd("review town fix.csv --footage card --labels labels")[0] == 0
    rdd("survey card --out town")
    assert len(read(Path("town/defects.geojson"))) == 5

    images = load_dataset("labels", None).labelled
    assert [image.truth.names for image in images] == [["D40", "D40"], [], ["D00"], ["D40"], ["D10"]]
    for image in images:
        painted_boxes = painted.find_paint(read_image(image.path).pixels).boxes
        assert all(np.abs(painted_boxes - box).max(axis=1).min() <= 2 for box in image.truth.boxes)
    origins = [row["origin"] for row in csv.DictReader(Path("labels/boxes.csv").read_text().splitlines())]
    assert origins.count("model-labelled") == 1 and origins.count("model-labelled, reviewed") == 4

    options = "--epochs 1 --img-size 64 --batch-size 2 --device cpu --work-dir tuned"
    command = f"-m rdd train rdd_yolo_mobile --pretrained rdd_yolo_mobile --data labels {options}"
    done = subprocess.run([sys.executable, *command.split()], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    tuned, bundled = (load_file(find_model(name)) for name in ("tuned", "rdd_yolo_mobile"))
    assert tuned.keys() == bundled.keys() and any((tuned[name] != bundled[name]).any() for name in tuned)
