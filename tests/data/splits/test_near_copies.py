import os

import cv2
import numpy as np
import pytest

from data_builders import build, clips_by_side, film, frame, kinds, stems
from rdd.data.check import check_dataset
from rdd.data.dataset import load_dataset
from rdd.data.findings import Kind
from rdd.data.splits import near_copies
from rdd.data.splits.lists import write_split
from rdd.data.splits.rule import choose_validation
from rdd.io.predictions import write_jsonl
from rdd.predictor.scoring import score_file


@pytest.mark.parametrize(
    "name",
    [
        lambda clip, step: f"drive_{clip * 6 + step}",
        lambda clip, step: f"{(clip * 6 + step) * 37 % 61}x",
        lambda clip, step: f"clip_{clip}/{clip}_{step}",
        lambda clip, step: f"day_{step % 2}/{clip}_{step}",
    ],
    ids=["numbered", "shuffled", "a folder a clip", "across folders"],
)
def test_a_clip_stays_on_one_side(tmp_path, name):
    clip_of = film(tmp_path, 10, range(6), name)
    train, val = clips_by_side(load_dataset(tmp_path), clip_of)
    assert not train & val and (len(train), len(val)) == (7, 3)
    write_split(load_dataset(tmp_path))
    assert clips_by_side(load_dataset(tmp_path), clip_of) == [train, val]


def test_a_single_clip_is_cut_once(tmp_path):
    film(tmp_path, 1, range(20), lambda clip, step: f"frame_{step}")
    assert stems(load_dataset(tmp_path), "val") == [f"frame_{step}" for step in range(14, 20)]


def test_added_frames_join_their_clip(tmp_path):
    clip_of = film(tmp_path, 10, range(2), "{}_{}".format)
    write_split(load_dataset(tmp_path))
    clip_of |= film(tmp_path, 10, range(2, 4), "{}_{}".format)
    assert write_split(load_dataset(tmp_path), seed=1, extend=True).total() == 20
    train, val = clips_by_side(load_dataset(tmp_path), clip_of)
    assert not train & val


def test_copies_of_a_folder_that_only_trains_do_not_validate(tmp_path):
    film(tmp_path, 6, range(2), lambda clip, step: f"{'ab'[step]}/{clip}")
    assert load_dataset(tmp_path, train_only_folders=["b"]).images("val") == []


@pytest.mark.parametrize(("prefix", "options"), [("Czech", {}), ("drive", {"near_copies": False})])
def test_rdd2022_and_earlier_runs_are_split_by_name_alone(tmp_path, prefix, options):
    names = sorted(film(tmp_path, 3, range(10), lambda clip, step: f"{prefix}_{clip * 10 + step:06d}"))
    chosen = choose_validation([("", name) for name in names], 0.3, 0)
    assert stems(load_dataset(tmp_path, **options), "val") == [n for n, c in zip(names, chosen, strict=True) if c]


def test_given_lists_stay_and_the_check_names_their_leak(tmp_path):
    film(tmp_path, 3, range(2), "{}_{}".format)
    build(tmp_path, {"splits/train.txt": "0_0\n0_1\n1_0", "splits/val.txt": "1_1\n2_0\n2_1"})
    dataset = check_dataset(tmp_path).dataset
    assert (stems(dataset, "val"), kinds(dataset)) == (["1_1", "2_0", "2_1"], [("1_1.jpg", Kind.NEAR_COPY)])
    assert "1_0.jpg" in dataset.findings.problems[0].detail


def test_size_and_light_do_not_hide_a_copy_and_bars_do_not_make_one():
    dim = cv2.resize(frame(0, 0), (300, 300)) // 2
    barred = [np.pad(frame(clip, 0) // 4 + 150, ((30, 30), (0, 0), (0, 0))) for clip in (1, 2)]
    flat = np.full((64, 64, 3), 90, np.uint8)
    signatures = [near_copies.signature(each) for each in (frame(0, 0), dim, *barred, flat, flat)]
    assert near_copies.link(signatures).tolist() == [[0, 1], [1, 0]]


def test_images_are_read_again_only_after_a_change(tmp_path, monkeypatch):
    film(tmp_path, 2, range(1), "{}_{}".format)
    paths = sorted(tmp_path.glob("*.jpg"))
    assert near_copies.find_near_copies(paths).tolist() == []
    with monkeypatch.context() as patch:
        patch.delattr(near_copies, "read_image")
        assert near_copies.find_near_copies(paths).tolist() == []
    os.replace(paths[1], tmp_path / "gone")
    paths[1].write_bytes(paths[0].read_bytes())
    assert near_copies.find_near_copies(paths).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("grouped", [True, False])
def test_a_runs_predictions_are_scored_on_its_own_split(tmp_path, grouped):
    film(tmp_path / "data", 5, range(4), "{}_{}".format)
    truths = [image.truth for image in load_dataset(tmp_path / "data", near_copies=grouped).images("val")]
    write_jsonl(tmp_path / "found.jsonl", truths)
    scored = score_file(tmp_path / "found.jsonl", tmp_path / "data", "val", None)
    assert (scored.report.overall.f1, scored.report.overall.images) == (1, len(truths))
