import json
import signal
import tempfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from data_builders import build, snapshot, voc, voc_object
from rdd.cli import main
from rdd.io.drawing import class_colour


@pytest.fixture
def rdd_data(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(arguments):
        with pytest.raises(SystemExit) as stopped:
            main(["data", *arguments.split()])
        return stopped.value.code, *capsys.readouterr()

    return run


def test_sample_split_convert_check(rdd_data):
    assert rdd_data("sample roads --images 10 --size 64")[:2] == (0, "Wrote 10 synthetic images with labels to roads\n")
    assert rdd_data("split roads")[1].startswith("Listed 7 training and 3 validation images")
    assert rdd_data("convert roads --to yolo --out copy")[0] == 0
    before = snapshot(Path("copy"))
    status, out, _ = rdd_data("check copy")
    assert status == 0 and "No problems found" in out
    assert out.splitlines()[2].split()[:4] == ["Synthetic", "10", "7", "3"]
    assert snapshot(Path("copy")) == before
    pictures = Path("work_dirs/data_check/copy")
    assert sorted(path.name for path in pictures.iterdir()) == [
        "box_shapes.png",
        "class_counts.png",
        "contact_sheet.jpg",
    ]
    sheet = np.asarray(Image.open(pictures / "contact_sheet.jpg")).astype(int)
    assert all((abs(sheet - class_colour(label)).max(axis=2) < 20).sum() > 100 for label in range(4))


def test_check_from_inside_prints_json_and_writes_nothing_there(rdd_data, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("temporary")))
    objects = (voc_object("hole"), voc_object("$\\x$ 裂"), voc_object("Repair"), voc_object(box=(9, 9, 1, 1)))
    before = snapshot(build(tmp_path, {"a.jpg": None, "a.xml": voc(*objects)}))
    status, out, _ = rdd_data("check . --json --alias hole=D40")
    report = json.loads(out)
    (problem,) = report.pop("problems")
    assert status == 1 and problem["file"] == "a.xml" and problem["problem"].startswith("inverted box")
    boxes = {"D00": 0, "D10": 0, "D20": 0, "D40": 1}
    assert list(report.pop("image_sizes").values()) == [{"80x40": 1}]
    assert report == {"images": 1, "boxes": boxes, "skipped_labels": {"$\\x$ 裂": 1, "Repair": 1}}
    assert snapshot(tmp_path) == before


def test_check_lists_problems_where_nothing_is_usable(rdd_data, tmp_path):
    build(tmp_path, {"in/a.jpg": b"", "in/a.xml": voc()})
    status, out, _ = rdd_data("check in")
    assert status == 1 and "a.jpg: unreadable image" in out


def test_convert_lists_what_it_skipped(rdd_data, tmp_path):
    build(tmp_path, {"in/a.jpg": None, "in/a.xml": voc(), "in/b.jpg": b"", "in/b.xml": voc()})
    status, out, err = rdd_data("convert in --to coco --out out")
    assert (status, out) == (1, "Wrote 1 images and 1 boxes to out\n") and "b.jpg: unreadable image" in err


@pytest.mark.parametrize(
    "arguments",
    [
        "check missing",
        "check in --alias hole",
        "check in --out in/pictures",
        "convert in --to csv --out x",
        "split in/a.xml",
    ],
)
def test_mistakes_end_in_one_line(rdd_data, tmp_path, arguments):
    build(tmp_path, {"in/a.jpg": None, "in/a.xml": voc()})
    status, out, err = rdd_data(arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)


def test_a_command_that_is_told_to_end_leaves_nothing_half_written(rdd_data, tmp_path, monkeypatch):
    monkeypatch.setattr("rdd.data.sample.format_voc", lambda *args, **options: signal.raise_signal(signal.SIGTERM))
    assert rdd_data("sample new")[0] == 128 + signal.SIGTERM
    assert not list(tmp_path.rglob("*.partial"))
