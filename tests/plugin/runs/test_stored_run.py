"""What release 0.1 stored: `rdd train rdd_yolo_v8n` at a tiny width on synthetic images, and `rdd predict` of it."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
import torch

from rdd import Predictor, zoo
from rdd.data.dataset import load_dataset
from rdd.io.predictions import read_predictions
from training_helpers import REPOSITORY, child_config, read_json, run_rdd


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    zipfile.ZipFile(REPOSITORY / "tests/stored/run_format_1.zip").extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


def test_its_model_file_gives_the_same_boxes():
    expected = read_predictions("found.jsonl")
    found = Predictor("run", runtime="torch", device="cpu", score_thr=0.001).predict([each.image for each in expected])
    for now, then in zip(found, expected, strict=True):
        assert now.names[:3] == then.names[:3] != []
        np.testing.assert_allclose(now.boxes[:3], then.boxes[:3], atol=0.01)
        np.testing.assert_allclose(now.scores[:3], then.scores[:3], atol=1e-5)


def test_its_config_tests_its_model_file_and_its_checkpoint():
    assert run_rdd("test", "run/config.py", "run", "--work-dir", "tested", "--device", "cpu").status == 0
    assert read_json("tested/metrics.json")["map50"] == pytest.approx(read_json("run/metrics.json")["map50"])
    assert read_json("tested/metrics.json")["map50"] > 0
    assert run_rdd("test", "run/config.py", "run/epoch_29.pth", "--work-dir", "tested").status == 0


def assert_resumes(config):
    before = read_json("run/history.json")
    result = run_rdd("train", config, "--resume", "--work-dir", "run", "--device", "cpu")
    assert result.status == 0, result.err
    after = read_json("run/history.json")
    assert (len(after), after[:28]) == (30, before[:28])
    old, new = (torch.load(f"run/epoch_{epoch}.pth", weights_only=True) for epoch in (29, 30))
    assert (new["meta"]["iter"], new["ema_state_dict"]["steps"]) == (60, old["ema_state_dict"]["steps"] + 2)
    # Its own schedule, which ends at half the rate.
    assert new["optimizer"]["param_groups"][0]["lr"] == pytest.approx(0.01 * (0.5 + 0.5 / 30))
    for part in ("state_dict", "ema_state_dict"):
        name = next(name for name in old[part] if name.endswith("stem.conv.weight"))
        assert 0 < (new[part][name] - old[part][name]).norm() < 0.2 * old[part][name].norm()


@pytest.mark.slow
def test_it_resumes_from_its_config():
    assert_resumes("run/config.py")


@pytest.mark.slow
def test_it_keeps_its_split_where_a_new_run_would_group_near_copies():
    def scored(folder):
        return [Path(each.image) for each in read_predictions(f"{folder}/predictions.jsonl")]

    by_name = load_dataset("data", near_copies=False)
    own = [image.path for image in by_name.images("val")]
    for path, image in zip(own, by_name.images("train"), strict=False):
        shutil.copyfile(image.path, path)
    grouped = [image.path for image in load_dataset("data").images("val")]
    assert run_rdd("train", "run/config.py", "--epochs", 1, "--work-dir", "new", "--device", "cpu").status == 0
    assert run_rdd("train", "run/config.py", "--resume", "--work-dir", "run", "--device", "cpu").status == 0
    for run in ("run", "new"):
        assert run_rdd("test", "new/config.py", run, "--work-dir", f"{run}-test", "--device", "cpu").status == 0
    assert scored("run") == scored("run-test") == own != grouped == scored("new") == scored("new-test")


@pytest.mark.slow
def test_it_resumes_from_a_child_of_the_zoos_config(tmp_path):
    assert_resumes(child_config(tmp_path, "rdd::rdd_yolo_v8n.py"))


@pytest.mark.slow
def test_it_resumes_under_its_zoo_name_after_that_config_has_changed(tmp_path, monkeypatch):
    changed = "optim_wrapper = dict(optimizer=dict(type='AdamW'))\nmodel = dict(neck=dict(upsample_cfg=None))"
    child_config(tmp_path / "zoo", zoo.find_config("rdd_yolo_v8n"), changed).rename("zoo/rdd_yolo_v8n.py")
    monkeypatch.setattr(zoo, "CONFIGS", tmp_path / "zoo")
    monkeypatch.setattr("rdd.plugin.settings.reading.refuse_unread", lambda cfg: None)  # the real zoo is now a user's
    assert_resumes("rdd_yolo_v8n")


@pytest.mark.parametrize(
    "line", ["open('ran', 'w')", "custom_hooks = [dict(type='builtins.open', file='ran', mode='w')]"]
)
def test_a_config_that_was_not_named_runs_no_code(tmp_path, line):
    with open("run/config.py", "a") as file:
        file.write(f"{line}\n")
    run_rdd("train", "rdd_yolo_v8n", "--resume", "--work-dir", "run").assert_refused("config.py", "plain settings")
    assert not (tmp_path / "ran").exists()


def test_a_users_config_may_still_set_the_schedule_and_the_average_as_hooks(tmp_path):
    from rdd.plugin.settings.reading import read_config

    text = "default_hooks = dict(schedule=dict(curve='cosine', max_hours=2), ema=dict(gamma=5))"
    cfg = read_config(child_config(tmp_path, "rdd::rdd_yolo_v8n.py", text), {"default_hooks.schedule.warmup_epochs": 1})
    assert cfg.train_cfg.schedule == dict(curve="cosine", warmup_epochs=1, final_lr_ratio=0.01, nominal_batch_size=64)
    assert (cfg.train_cfg.ema.gamma, cfg.train_cfg.max_hours) == (5, 2)
