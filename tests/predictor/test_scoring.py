"""`rdd score`"""

import json
from dataclasses import replace

import numpy as np
import pytest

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
