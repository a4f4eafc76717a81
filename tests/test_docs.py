"""The Python examples of the manual's pages on data and prediction, run as they stand."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from prediction_helpers import assert_same_boxes, road, write_model
from rdd import Predictor
from training_helpers import REPOSITORY, run_rdd


def run_example(page):
    text = (REPOSITORY / "docs/how-to" / page).read_text(encoding="utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    names = {"bgr_array": road()}
    exec(code, names)
    return names


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its NMS IoU is no default, so that an example must take it from the model."""
    from rdd.io.model_file import read_model_info

    path = write_model(tmp_path_factory.mktemp("docs") / "plain.safetensors")
    network = read_model_info(path).model
    network["test_cfg"]["nms"]["iou_threshold"] = 0.3
    return write_model.__wrapped__(path.with_name("best.safetensors"), model=network)


def test_the_onnx_program_finds_the_boxes_of_predict(model, capsys):
    cv2.imwrite("road.jpg", road(150, 90))  # too small for predict to decode it at a reduced size
    assert run_rdd("export", model, "--to", "onnx", "--out", "model.onnx").status == 0
    (found,) = Predictor("model.onnx", runtime="onnx").predict("road.jpg")
    (loosely,) = Predictor("model.onnx", runtime="onnx", nms_iou=0.7).predict("road.jpg")
    capsys.readouterr()
    run_example("export.md")
    printed = [line.replace("[", " ").strip(" ]").split() for line in capsys.readouterr().out.splitlines()]
    numbers = np.array([row[1:] for row in printed], float)
    labels = np.array([found.classes.index(row[0]) for row in printed])
    assert_same_boxes(replace(found, boxes=numbers[:, 1:], scores=numbers[:, 0], labels=labels), found)
    assert len(found) < len(loosely)


def test_the_prediction_example(model, capsys):
    import av

    shutil.copytree(model.parent, "work_dirs/run")
    Path("photos").mkdir()
    cv2.imwrite("photos/a.jpg", road())
    with av.open("drive.mp4", "w") as video:
        stream = video.add_stream("mpeg4", rate=5, width=128, height=96)
        video.mux([*stream.encode(av.VideoFrame.from_ndarray(road(), "bgr24")), *stream.encode()])
    assert run_example("predict.md")["found"].width == 128
    assert re.search(r"^photos.a\.jpg \[.*^drive\.mp4#t=0\.000 \[", capsys.readouterr().out, re.DOTALL | re.MULTILINE)


def test_the_scoring_example(synthetic_data):
    shutil.copytree(synthetic_data, "data/RDD2022")
    assert run_example("scoring.md")["report"].overall.images == 7
    assert sorted(path.name for path in Path("plots").iterdir()) == [
        "confusion_matrix.png",
        "f1_curve.png",
        "pr_curve.png",
    ]


def test_the_example_of_own_classes():
    from data_builders import build, voc, voc_object
    from rdd.data.dataset import load_dataset

    settings = run_example("data.md")
    root = build(Path("data"), {"a.jpg": None, "a.xml": voc(*map(voc_object, ("D10", "Schlagloch", "kerb")))})
    assert load_dataset(root, settings["classes"], aliases=settings["aliases"]).box_counts == {
        "crack": 1,
        "pothole": 1,
        "kerb": 1,
    }
