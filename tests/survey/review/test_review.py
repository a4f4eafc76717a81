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

KEY = f"{1:016x}"
HEADER = "survey,id,status,class\n"


@pytest.fixture
def town(tmp_path):
    defects = [(metres, "D40", 0.9) for metres in (25, 75, 125, 175)]
    drive = outings.drive(outings.through((0, 0), (210, 0)), defects, 1, noise=0)
    return outings.store(tmp_path / "town", drive, roads=[outings.road("High Street", (0, 0), (200, 0))])


def results(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.*") if path.name[0] != "."}


@pytest.mark.parametrize(
    ("encoding", "separator", "title"), [("utf-8-sig", ",", ""), ("utf-16", "\t", ""), ("cp1252", ";", "Prüfung\n\n")]
)
def test_corrections_reach_every_result_and_can_be_undone(rdd, town, encoding, separator, title):
    before = results(town)
    rows = f"{KEY},1,Rejected,\n{KEY},2,,alligator crack\n{KEY},3,repaired,\n{KEY},4,confirmed,D40\n,,,\n"
    Path("fix.csv").write_text(title + (HEADER + rows).replace(",", separator), encoding=encoding)
    assert rdd("review town fix.csv")[0] == 0
    defects = [(d["id"], d["class"], d["detected_class"], d["status"]) for d in read(town / "defects.geojson")]
    assert defects == [(2, "D20", "D40", None), (4, "D40", "D40", "confirmed")]
    assert [stretch["score"] for stretch in read(town / "stretches.geojson")] == [0, 6, 0, 10]
    assert all(content != before[name] for name, content in results(town).items())
    Path("undo.csv").write_text(HEADER + "".join(f"{KEY},{number},,\n" for number in range(1, 5)))
    assert rdd("review town undo.csv")[0] == 0 and results(town) == before


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("beef,1,rejected,", "is for survey 'beef'"),
        (f"{KEY},9,rejected,", "has the id '9'"),
        (f"{KEY},1,rejcted,", "Did you mean rejected?"),
        (f"{KEY},1,,puddle", "has the class 'puddle'"),
        (f"{KEY},2,confirmed,", "a second time"),
    ],
)
def test_a_file_with_a_mistake_changes_nothing(rdd, town, row, message):
    before = results(town)
    Path("fix.csv").write_text(f"{HEADER}{KEY},2,rejected,\n{row}\n")
    status, printed = rdd("review town fix.csv")
    assert status == 2 and "line 3" in printed and message in printed and results(town) == before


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
