"""`rdd predict`, as a user runs it."""

import csv
import json
import re
import runpy
import shutil
import sys
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from prediction_helpers import assert_same_boxes, road, write_model
from rdd import Predictor
from rdd.io.predictions import read_predictions
from training_helpers import REAL_DATA, REPOSITORY, needs_real_data, run_rdd


@pytest.fixture
def predict(model_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *args: run_rdd("predict", *args, "--model", model_file)


def photos(*names):
    for seed, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(cv2.imencode(Path(name).suffix, road(seed=seed))[1])


def images_in(result):
    return [json.loads(line)["image"].replace("\\", "/") for line in result.out.splitlines()]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_folders_and_globs_give_each_photo_once(predict):
    photos("in [1]/a/x.jpg", "in [1]/b/x.jpg", "in [1]/b/y.PNG")
    Path("in [1]/notes.txt").touch()
    assert images_in(predict("in [1]", "in [1]/a/x.jpg")) == ["in [1]/a/x.jpg", "in [1]/b/x.jpg", "in [1]/b/y.PNG"]
    assert images_in(predict("in [1]/*/x.*")) == ["in [1]/a/x.jpg", "in [1]/b/x.jpg"]
    predict("in [1]", "typo").assert_refused("typo", "does not exist")


def test_bad_files_are_named_and_get_no_line(predict):
    photos("in/cut.jpg", "in/good.jpg")
    Path("in/cut.jpg").write_bytes(Path("in/cut.jpg").read_bytes()[:-200])
    Path("in/empty.png").touch()
    Path("in/empty.mp4").touch()
    result = predict("in")
    assert (result.status, images_in(result)) == (1, ["in/good.jpg"])
    assert all(name in result.err for name in ("cut.jpg", "empty.png", "empty.mp4"))


def test_the_table_and_the_lines_hold_the_same(predict):
    photos("=1+1, 道.jpg")
    for out in ("a.jsonl", "a.csv"):
        assert predict(".", "--out", out)[:2] == (0, "")
    (from_lines,), (from_table,) = read_predictions("a.jsonl"), read_predictions("a.csv")
    assert_same_boxes(from_table, from_lines, pixels=0, score=0)
    assert from_table.image == from_lines.image == "=1+1, 道.jpg"
    assert from_lines.scores.min() >= 0.6

    predict(".", "--out", "a.csv", "--score-thr", 1)
    _, row = csv.reader(Path("a.csv").read_text(encoding="utf-8-sig").splitlines())
    assert row == ["'=1+1, 道.jpg", "128", "96", *[""] * 6]


def test_pictures_mirror_the_folders_and_change_no_result(predict):
    photos("in/a/x.jpg", "in/b/x.jpg", "in/b/x.png", "in/b/x.png.jpg")
    cv2.imwrite("in/large.jpg", road(1600, 900))
    plain = predict("in")
    for _ in range(2):  # the second run must not take the first one's pictures for photos
        assert predict("in", "--show-dir", "in/shown").out == plain.out
    assert len(contents("in/shown")) == 5
    assert cv2.imread("in/shown/large.jpg").shape == (900, 1600, 3)
    assert cv2.absdiff(cv2.imread("in/shown/a/x.jpg"), cv2.imread("in/a/x.jpg")).max() > 100


def test_no_photo_is_overwritten(predict):
    photos("in/x.jpg", "other/x.jpg")
    before = contents(".")
    predict("in", "--show-dir", "in").assert_refused("overwrite", "x.jpg")
    predict("in", "--show-dir", "other").assert_refused("overwrite", "x.jpg")
    predict("in", "--out", "in/x.jpg").assert_refused("--out")
    assert contents(".") == before


def test_a_video_gives_a_line_a_frame_and_says_what_it_missed(predict):
    with av.open("clip.mp4", "w", options={"movflags": "faststart"}) as container:
        stream = container.add_stream("mpeg4", rate=10, width=128, height=96)
        for seed in range(20):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(road(seed=seed), "bgr24")))
        container.mux(stream.encode())
    assert images_in(predict("clip.mp4", "--show-dir", "shown")) == [f"clip.mp4#t={n / 10:.3f}" for n in range(20)]
    assert Path("shown/clip.mp4/00001.900s.jpg").is_file()
    predict("clip.mp4", "--format", "submission").assert_refused("video")

    Path("cut.mp4").write_bytes(Path("clip.mp4").read_bytes()[: Path("clip.mp4").stat().st_size // 2])
    result = predict("cut.mp4")
    assert result.status == 1 and 0 < len(images_in(result)) < 20
    assert "were missed" in result.err


def test_a_submission_holds_the_five_best_and_counts_the_rest(predict, model_file):
    photos("in/a.jpg")
    result = predict("in", "--format", "submission", "--out", "entry.csv", "--score-thr", 0.3)
    (expected,), (written,) = Predictor(model_file, score_thr=0.3).predict("in"), read_predictions("entry.csv")
    assert written.names == expected.names[:5]
    np.testing.assert_allclose(written.boxes, expected.boxes[:5], atol=0.5)
    assert f"an image: {len(expected) - 5}" in result.err

    photos("in/b/a.jpg")
    predict("in", "--format", "submission").assert_refused("share a name")
    other = write_model(Path("other.safetensors").absolute(), classes=("D00", "Repair"))
    run_rdd("predict", "in/b", "--format", "submission", "--model", other, "--runtime", "torch").assert_refused(
        "Repair"
    )


def test_the_preset_routes_by_size(model_file, tmp_path):
    second = write_model(tmp_path / "second.safetensors", classes=("D40", "D20", "D10", "D00"))
    normal, large, exact = road(), road(2400, 1900), {"runtime": "torch", "device": "cpu"}
    found = Predictor([model_file, second], preset="orddc2024", batch_size=24, **exact).predict([normal, large, normal])
    (both,) = Predictor([model_file, second], tta=True, score_thr=0.5, **exact).predict(normal)
    (alone,) = Predictor(model_file, tta=True, score_thr=0.35, large="resize", **exact).predict(large[76:, :1824])
    alone.boxes[:, 1::2] += 76
    for each, expected in zip(found, [both, alone, both], strict=True):
        assert_same_boxes(each, expected)


def run_script(monkeypatch, *args):
    monkeypatch.setattr(sys, "argv", ["inference_script.py", *args])
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(REPOSITORY / "tools" / "inference_script.py", run_name="__main__")
    return stop.value.code


def test_the_challenges_script_says_how_to_get_its_models(predict, monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("rdd.zoo.ROOT", tmp_path)
    photos("in/a.jpg")
    assert run_script(monkeypatch, "in", "entry.csv") == 2
    assert "rdd train yolov7_ca" in capsys.readouterr().err


@needs_real_data
def test_the_challenges_script_writes_the_form_of_a_real_entry(predict, model_file, monkeypatch):
    shutil.copytree(REAL_DATA / "large/Norway/train/images", "in", copy_function=shutil.copyfile)
    Path("in").chmod(0o755)
    photos("in/Czech_000001.jpg")
    Path("weights").mkdir()
    for name in ("yolov7_ca", "yolov7_tiny"):
        shutil.copy(model_file, f"weights/{name}.safetensors")
    assert run_script(monkeypatch, "in", "entry.csv") == 0
    for path, count in ((Path("entry.csv"), 4), (REAL_DATA / "submission.csv", 9035)):
        assert all(re.fullmatch(r"\w+\.jpg,([1-4]( \d+){4} ?)*", line) for line in path.read_text().splitlines())
        assert len(read_predictions(path)) == count
