"""`rdd score`"""

import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from data_builders import BOX, build, voc, voc_object
from rdd.data.dataset import load_dataset
from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.predictions import open_output, write_jsonl, write_table
from rdd.io.submission import write_submission
from rdd.scoring.pairing import pair_with_labels
from training_helpers import read_json, run_rdd


@pytest.fixture
def perfect(synthetic_data):
    truths = [image.truth for image in load_dataset(synthetic_data).images("val")]
    return [replace(truth, scores=np.full(len(truth), 0.9)) for truth in truths]


def scored(path, data, *options):
    result = run_rdd("score", path, data, "--json", *options)
    assert result.status == 0, result.err
    return json.loads(result.out), result.err


def test_it_prints_what_a_run_wrote(finished_run, synthetic_data):
    written = read_json(finished_run / "metrics.json")
    printed, _ = scored(finished_run / "predictions.jsonl", synthetic_data, "--score-thr", written["score_thr"])
    assert printed.keys() == written.keys()
    for key in ("f1", "map50", "map50_95", "images", "boxes"):
        assert printed[key] == pytest.approx(written[key], abs=1e-3)
        assert written[key] > 0


@pytest.mark.parametrize(("write", "map50"), [(write_table, 1), (write_submission, None)])
def test_tables_and_submissions(perfect, synthetic_data, tmp_path, write, map50):
    with open_output(tmp_path / "a.csv") as file:
        write(file, perfect)
    metrics, _ = scored(tmp_path / "a.csv", synthetic_data)
    assert (metrics["f1"], metrics["map50"]) == (1, map50)


def test_an_image_without_a_prediction_is_named_and_counts_as_missed(perfect, synthetic_data, tmp_path):
    dropped = max(perfect, key=len)
    write_jsonl(tmp_path / "a.jsonl", [each for each in perfect if each is not dropped])
    metrics, messages = scored(tmp_path / "a.jsonl", synthetic_data)
    assert metrics["recall"] == pytest.approx(1 - len(dropped) / sum(map(len, perfect)))
    assert metrics["missing"] == [dropped.image] and dropped.image in messages
    run_rdd("score", tmp_path / "a.jsonl", synthetic_data, "--split", "train").assert_refused("no entry")


def test_one_class_can_be_scored_alone(perfect, synthetic_data, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", [each[each.labels == 0] for each in perfect])
    assert scored(tmp_path / "a.jsonl", synthetic_data)[0]["f1"] < 1
    assert scored(tmp_path / "a.jsonl", synthetic_data, "--classes", "D00")[0]["f1"] == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ('{"image": "a.jpg", "detections": []}\n{"image": "b.jpg"}', "line 2"),
        ('{"image": "a.jpg", "detections": [{"label": "D00", "score": 71, "box": [0, 0, 1, 1]}]}', "from 0 to 1"),
        ("a.jpg,\n\nb.jpg,1 5 5 9\n", "line 3"),
        ("a.jpg,0 5 5 9 9\n", "1 to 4"),
        ("a.jpg,1 50 50 9 9\n", "smaller numbers first"),
        ("a.jpg,1 0.1 0.2 0.5 1.0\n", "in pixels"),
        ('[{"image_id": 1, "bbox": [1, 2, 3, 4]}]', "no list around"),
        ("image,width,height,label,score,x1,y1,x2,y2\na.jpg,96,96,D00,1,1500,2500,30125,40250", "decimal points"),
        ('image,width,height,label,score,x1,y1,x2,y2\na.jpg,4040,2035,D00,1,"1,040",5,2000,9', "1,040"),
        ("image,label\na.jpg,D00\n", "lacks width"),
    ],
)
def test_a_bad_file_is_refused(synthetic_data, tmp_path, content, cause):
    (tmp_path / "a.csv").write_text(content)
    run_rdd("score", tmp_path / "a.csv", synthetic_data).assert_refused("a.csv", cause)


def entry(image, count=0, width=0):
    return Detections(np.ones((count, 4)), np.zeros(count, int), np.ones(count), ("D00",), image, width, width)


def test_namesakes_are_told_apart_by_their_folders():
    truths = [entry("/data/north/x.jpg", width=9), entry("/data/south/x.jpg", width=9)]
    pairing = pair_with_labels([entry(r"D:\moved\south\x.jpg", 2), entry("/data/north/x.jpg", 1)], truths, [], "file")
    assert list(map(len, pairing.predictions)) == [1, 2]
    assert pair_with_labels([entry("/data/south/x.jpg")], truths[:1], ["/data/south/x.jpg"], "file").unused == 1
    for entries, cause in [
        ([entry("x.jpg")], "could be"),
        ([entry("north/x.jpg"), entry("north/x.jpg")], "2 entries"),
        ([entry("north/x.jpg", width=5)], "5 x 5"),
    ]:
        with pytest.raises(UserError, match=cause):
            pair_with_labels(entries, truths, [], "file")


def one_box_each(root, label="D00", predicted="D00", files=None):
    """Images a to c, labelled and predicted alike."""
    found = [{"label": predicted, "score": 0.9, "box": BOX}]
    lines = "\n".join(json.dumps({"image": f"{stem}.jpg", "detections": found}) for stem in "abc")
    labelled = {f"{stem}.jpg": None for stem in "abc"} | {f"{stem}.xml": voc(voc_object(label)) for stem in "abc"}
    build(root, {"found.jsonl": lines})
    return root / "found.jsonl", build(root / "data", labelled | (files or {}))


@pytest.mark.parametrize(
    "broken", [{"c.xml": voc()[:50]}, {"c.jpg": b""}, {"c.xml": voc(voc_object(box=("8,5", 10, 40, 30)))}]
)
def test_unusable_labels_are_named_where_they_concern_the_split(tmp_path, broken):
    paths = one_box_each(tmp_path, files=broken | {"splits/train.txt": "a", "splits/val.txt": "b\nc"})
    result = run_rdd("score", *paths, "--json")
    (problem,) = json.loads(result.out)["unreadable"]
    assert result.status == 1 and next(iter(broken)) in problem and problem in result.err
    assert "incomplete" in run_rdd("score", *paths).out
    assert "unreadable" not in scored(*paths, "--split", "train")[0]


@pytest.mark.parametrize(("predicted", "cause"), [(0, "numbers"), ("0", "numbers"), ("Riss", "unknown names")])
def test_labels_that_the_dataset_lacks_need_an_alias(tmp_path, predicted, cause):
    paths = one_box_each(tmp_path, predicted=predicted)
    run_rdd("score", *paths, "--classes", "D00").assert_refused(cause, f"--alias {predicted}=")
    assert scored(*paths, "--alias", f"{predicted}=D00")[0]["f1"] == 1


@pytest.mark.parametrize(("label", "predicted"), [("7", 7), ("D40", "deep pothole"), ("deep pothole", "D40")])
def test_other_names_for_the_labels_classes(tmp_path, label, predicted):
    assert scored(*one_box_each(tmp_path, label, predicted))[0]["f1"] == 1


@pytest.mark.parametrize(
    "content",
    [
        "a.jpg;1 8 10 40 30\r\nb.jpg;\r\n",
        "a.jpg\t1 8 10 40 30\nb.jpg\t\n",
        "sep=;\nOur title\nImage;width;height;label;score;x1;y1;x2;y2\na.jpg;80;40;D00;0,9;8,0;10;40,00;30\n;;;;\n",
    ],
)
def test_files_from_a_spreadsheet(tmp_path, content):
    _, data = one_box_each(tmp_path)
    (tmp_path / "a.csv").write_bytes(content.encode("utf-8-sig"))
    metrics, _ = scored(tmp_path / "a.csv", data, "--split", "all")
    assert (metrics["precision"], metrics["recall"]) == (1, pytest.approx(1 / 3))


@pytest.mark.slow
def test_a_terminal_that_lacks_a_script_still_gets_the_table(tmp_path):
    command = [sys.executable, "-m", "rdd", "score", *one_box_each(tmp_path, "井盖", "井盖")]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, check=True)
    assert rb"\u4e95\u76d6" in done.stdout
