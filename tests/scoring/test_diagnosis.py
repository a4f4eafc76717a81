import base64
import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from data_builders import build, voc, voc_object
from rdd.data.dataset import load_dataset
from rdd.io.predictions import write_jsonl
from rdd.scoring import curves, score
from rdd.scoring.diagnosis import SIZES, Diagnosis
from scoring_helpers import coco_evaluation, image, random_dataset, tide_errors
from training_helpers import run_rdd

A, B, FAR = [0, 0, 100, 100], [200, 0, 300, 100], [500, 500, 600, 600]
SHIFTED = [250, 0, 350, 100]  # IoU 1/3 with B
NONE = dict.fromkeys(("missed", "class", "place", "both", "duplicate", "background"), 0)
HALF = 51 / 101  # AP at full precision and half the recall


def diagnosed(predictions, truths, score_thr=0.5):
    return Diagnosis(score(predictions, truths, ["x"] * len(truths), score_thr), predictions, truths).to_dict()


@pytest.mark.parametrize(
    ("boxes", "labels", "counts", "gains"),
    [
        ([A, B], [0, 0], {}, {}),
        ([A], [0], {"missed": 1}, {"missed": 1 - HALF}),
        ([A, B], [0, 1], {"class": 1}, {"class": 1 - HALF}),
        ([A, SHIFTED], [0, 0], {"place": 1}, {"place": 1 - HALF}),
        ([A, SHIFTED], [0, 1], {"both": 1, "missed": 1}, {"missed": 1 - HALF}),
        ([A, A, B], [0, 0, 0], {"duplicate": 1}, {"duplicate": (1 - HALF) / 3}),
        ([FAR, A, B], [0, 0, 0], {"background": 1}, {"background": 1 / 3}),
        # Only the surer of two boxes can be mended into a hit.
        ([A, SHIFTED, B], [0, 0, 1], {"place": 1, "class": 1}, {"place": 1 - HALF}),
    ],
)
def test_boxes_spoilt_in_known_ways(boxes, labels, counts, gains):
    errors = diagnosed([image(boxes, labels, [0.9, 0.8, 0.7][: len(boxes)])], [image([A, B], [0, 0])])["errors"]
    assert {kind: each["count"] for kind, each in errors.items()} == NONE | counts
    assert {kind: each["map50_gain"] for kind, each in errors.items()} == pytest.approx(NONE | gains)


def test_a_box_below_the_threshold_is_a_miss_that_costs_no_ap():
    errors = diagnosed([image([A, B], [0, 0], [0.9, 0.1])], [image([A, B], [0, 0])])["errors"]
    assert errors["missed"] == {"count": 1, "map50_gain": 0}


def test_without_scores_boxes_or_labels():
    assert diagnosed([image([FAR], [0])], [image([A], [0])])["errors"]["background"] == {"count": 1, "map50_gain": None}
    assert diagnosed([image(scores=[])], [image([A], [0])])["errors"]["missed"] == {"count": 1, "map50_gain": 0}
    assert diagnosed([image([A], [0], [0.9])], [image()])["per_size"]["large"]["map50"] is None


def scattered(seed):
    """Labels of three classes, and boxes that stray from them by any amount."""
    rng, predictions, truths = np.random.default_rng(seed), [], []
    for count in rng.integers(0, 5, 80):
        corners = rng.uniform(0, 200, (count, 2))
        boxes, labels = np.hstack([corners, corners + rng.uniform(10, 150, (count, 2))]), rng.integers(0, 3, count)
        source = rng.integers(0, count + 1, rng.integers(0, 9))
        guesses = np.vstack([boxes, A])[source] + np.tile(rng.normal(0, 12, (len(source), 2)), 2)
        names = np.where(rng.random(len(source)) < 0.7, np.append(labels, 0)[source], rng.integers(0, 3, len(source)))
        predictions.append(image(guesses, names, rng.random(len(source))))
        truths.append(image(boxes, labels))
    return predictions, truths


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_counts_and_gains_are_tidecvs(seed, monkeypatch):
    monkeypatch.setattr(curves, "RECALL_POINTS", np.arange(101) / 100)  # pycocotools' differ in their last bit
    predictions, truths = scattered(seed)
    errors = diagnosed(predictions, truths)["errors"]
    at_threshold, at_any = tide_errors(predictions, truths, 0.5), tide_errors(predictions, truths)
    for kind, each in errors.items():
        assert each["count"] == at_threshold[kind][0] > 0
        assert each["map50_gain"] == pytest.approx(at_any[kind][1], abs=1e-9)


@pytest.mark.parametrize(("data", "size"), [(random_dataset, "medium"), *((scattered, size) for size in SIZES)])
def test_ap_by_size_is_that_of_pycocotools(data, size):
    predictions, truths = data(0)
    low, high = SIZES[size]
    precision = coco_evaluation(predictions, truths, areas=(low**2, high**2 - 1e-6)).eval["precision"]
    found = diagnosed(predictions, truths)["per_size"][size]
    assert found["map50"] == pytest.approx(precision[0][precision[0] >= 0].mean())
    assert found["map50_95"] == pytest.approx(precision[precision >= 0].mean())


def test_thinness_in_either_direction_and_size_by_the_images():
    truth = replace(image([A, [200, 0, 210, 100], [0, 200, 100, 210]], [0, 0, 0]), width=1280, height=720)
    figures = diagnosed([replace(truth[:2], scores=np.array([0.9, 0.8]))], [truth])
    by_thinness = {name: (each["boxes"], each["map50"]) for name, each in figures["per_thinness"].items()}
    assert by_thinness == {"compact": (1, 1), "long": (0, None), "thin": (2, pytest.approx(HALF))}
    assert [each["boxes"] for each in figures["per_size"].values()] == [2, 1, 0]


def test_the_gallery_puts_spoilt_labels_first(tmp_path):
    left, right = (2, 2, 20, 20), (30, 22, 50, 40)
    labels = {
        "sound": [("D00", left)],
        "lacking": [],
        "renamed&amp;": [("D40", left)],
        "invented": [("D00", left), ("D10", right)],
    }
    files = {f"{name}.jpg": None for name in labels}
    files |= {f"{name}.xml": voc("", *(voc_object(*box) for box in boxes)) for name, boxes in labels.items()}
    data, predicted = build(tmp_path / "data", files), tmp_path / "predicted.jsonl"
    write_jsonl(
        predicted,
        (
            replace(image([left], [0], [0.9 if "lacking" in each.path.name else 0.8]), image=str(each.path))
            for each in load_dataset(data).images()
        ),
    )
    result = run_rdd("score", predicted, data, "--split", "all", "--errors", "--json", "--gallery", tmp_path / "a.html")
    counts = {kind: each["count"] for kind, each in json.loads(result.out)["errors"].items()}
    assert counts == NONE | {"background": 1, "class": 1, "missed": 1}
    page = (tmp_path / "a.html").read_text()
    assert re.findall(r"data.([^<]*)\.jpg</code>: (\w+)", page) == [
        ("lacking", "background"),
        ("renamed&amp;amp;", "class"),
        ("invented", "missed"),
    ]
    pictures = [np.frombuffer(base64.b64decode(text), np.uint8) for text in re.findall(r'base64,(.*?)"', page)]
    assert [cv2.imdecode(each, cv2.IMREAD_COLOR).shape[1] for each in pictures] == [640] * 6
    assert "duplicate" in run_rdd("score", predicted, data, "--split", "all", "--errors").out
    run_rdd("score", predicted, data, "--gallery", predicted).assert_refused(".html")
