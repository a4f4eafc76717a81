import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest
import torch

from rdd.io.predictions import read_predictions
from rdd.plugin.train import work_folder
from rdd.plugin.weights.files import load_model
from training_helpers import REPOSITORY, child_config, read_json, run_rdd


def cut_back(finished_run, folder, epoch):
    """A copy of the run, as a crash after that epoch's checkpoint would have left it."""
    folder.mkdir()
    for kept in range(1, epoch + 1):
        shutil.copy(finished_run / f"epoch_{kept}.pth", folder)
    return folder


def assert_same_state(first, second):
    first, second = (torch.load(path, weights_only=True) for path in (first, second))
    for part in ("state_dict", "ema_state_dict"):
        torch.testing.assert_close(first[part], second[part], rtol=0, atol=0)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("epoch", [1, 2])
@pytest.mark.slow
def test_resuming_elsewhere_gives_the_uninterrupted_weights(tmp_path, tiny_config, finished_run, epoch):
    folder, before = cut_back(finished_run, tmp_path / "moved", epoch), contents(finished_run)
    assert run_rdd("train", tiny_config, "--resume", "--work-dir", folder, "--device", "cpu").status == 0
    assert_same_state(folder / "epoch_3.pth", finished_run / "epoch_3.pth")
    assert [row["map50"] for row in read_json(folder / "history.json")] == [
        row["map50"] for row in read_json(finished_run / "history.json")
    ]
    assert contents(finished_run) == before


@pytest.mark.slow
def test_persistent_workers_follow_the_phases_through_a_resume(tmp_path, tiny_config):
    def train(*options):
        assert run_rdd("train", tiny_config, *options, "--device", "cpu", "--cfg-options", "workers=2").status == 0

    train("--work-dir", tmp_path / "whole")
    assert {path.name for path in (tmp_path / "whole").glob("*.pth")} == {"epoch_2.pth", "epoch_3.pth"}
    # The last epoch is a plain one; new workers start in it, where the first run's had to learn of it.
    train("--resume", tmp_path / "whole/epoch_2.pth", "--work-dir", tmp_path / "resumed")
    assert_same_state(tmp_path / "whole/epoch_3.pth", tmp_path / "resumed/epoch_3.pth")


@pytest.mark.parametrize("damage", ["cut", "flipped"])
@pytest.mark.slow
def test_a_damaged_checkpoint_is_passed_over(tmp_path, tiny_config, finished_run, damage):
    folder = cut_back(finished_run, tmp_path / "run", 3)
    content = (folder / "epoch_3.pth").read_bytes()
    middle = len(content) // 2
    (folder / "epoch_3.pth").write_bytes(
        content[:middle] + (b"\xff" * 999 + content[middle + 999 :]) * (damage == "flipped")
    )
    result = run_rdd("train", tiny_config, "--resume", "--work-dir", folder, "--device", "cpu")
    assert "epoch_3.pth, which is damaged" in result.err
    assert_same_state(folder / "epoch_3.pth", finished_run / "epoch_3.pth")


@pytest.mark.slow
def test_with_nothing_to_resume_a_run_starts_and_keeps_what_was_there(tmp_path, tiny_config, finished_run):
    shutil.copy(finished_run / "best.safetensors", tmp_path)
    result = run_rdd("train", tiny_config, "--resume", "--work-dir", tmp_path, "--epochs", 1)
    assert (result.status, "Nothing to resume" in result.err) == (0, True)
    assert (tmp_path / "earlier_1_best.safetensors").read_bytes() == (finished_run / "best.safetensors").read_bytes()


@pytest.mark.slow
def test_a_worse_epoch_after_resuming_leaves_the_best_model(tmp_path, tiny_config, finished_run):
    from rdd.plugin.weights.files import read_validation, save_model_file

    folder = cut_back(finished_run, tmp_path / "run", 2)
    model, info = load_model(finished_run / "epoch_1.pth")
    save_model_file(folder / "best.safetensors", model.state_dict(), info, validation={"epoch": 1, "map50": 1.01})
    assert run_rdd("train", tiny_config, "--resume", "--work-dir", folder).status == 0
    assert read_validation(folder / "best.safetensors")["epoch"] == 1
    torch.testing.assert_close(load_model(folder / "best.safetensors")[0].state_dict(), model.state_dict())


@pytest.mark.parametrize(
    "change",
    [
        "classes=D10,D00,D20,D40",
        "model.neck.upsample_cfg.align_corners=False",
        "optim_wrapper.optimizer.type=AdamW",
    ],
)
@pytest.mark.slow
def test_a_changed_model_is_refused(tmp_path, tiny_config, finished_run, change):
    folder = cut_back(finished_run, tmp_path / "run", 1)
    run_rdd("train", tiny_config, "--resume", "--work-dir", folder, "--cfg-options", change).assert_refused(
        "has changed"
    )


def test_a_second_run_in_a_folder_is_refused(tmp_path, tiny_config):
    with work_folder.held(tmp_path):
        run_rdd("train", tiny_config, "--resume", "--work-dir", tmp_path).assert_refused("Another run")


@pytest.mark.slow
def test_fitted_anchors_reach_the_model_file_and_outlast_a_resume(tmp_path, synthetic_data):
    config = tmp_path / "v7.py"
    config.write_text(
        "_base_ = 'rdd::yolov7_tiny.py'\nanchors = [[(900, 900)] * 3] * 3\nimg_size = 64\nload_from = None\n"
    )
    first = run_rdd("train", config, "--data", synthetic_data, "--epochs", 1, "--work-dir", tmp_path / "run")
    assert "fitted new ones" in first.err
    head = load_model(tmp_path / "run/best.safetensors")[0].bbox_head
    assert head.anchors.max() < 100
    assert torch.equal(torch.tensor(head.prior_generator.base_sizes), head.anchors)
    second = run_rdd("train", config, "--resume", "--epochs", 2, "--work-dir", tmp_path / "run")  # --data is remembered
    assert (second.status, "anchors match" in second.err) == (0, False)
    assert torch.equal(load_model(tmp_path / "run/epoch_2.pth")[0].bbox_head.anchors, head.anchors)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_a_signal_to_the_whole_group_saves_within_the_epoch(tmp_path, tiny_config, number):
    options = [
        "--work-dir",
        tmp_path,
        "--batch-size",
        1,
        "--epochs",
        900,
        "--cfg-options",
        "workers=1",
        "val_interval=900",
    ]
    command = [sys.executable, REPOSITORY / "tools/train.py", tiny_config, *options]
    with subprocess.Popen(
        list(map(str, command)), stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        while not (tmp_path / "train_batch.jpg").exists() and process.poll() is None:
            time.sleep(0.01)
        os.killpg(process.pid, number)
        messages = process.communicate()[1]
    assert (process.returncode, "Traceback" in messages) == (128 + number, False), messages
    saved = torch.load(work_folder.checkpoints(tmp_path)[-1], weights_only=True)["meta"]
    assert saved["iter"] == 16 * saved["epoch"] + saved["images_into_epoch"] > 0
    epochs = saved["epoch"] + 1
    assert run_rdd("train", tiny_config, "--resume", "--work-dir", tmp_path, "--epochs", epochs).status == 0
    assert torch.load(tmp_path / f"epoch_{epochs}.pth", weights_only=True)["meta"]["iter"] == 16 * epochs


@pytest.mark.slow
def test_two_processes_train_and_score_seven_images_as_one_does(tmp_path, tiny_config):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = os.environ | {"PYTHON": sys.executable, "PORT": str(port), "GLOO_SOCKET_IFNAME": "lo"}
    command = [
        REPOSITORY / "tools/dist_train.sh",
        tiny_config,
        2,
        "--work-dir",
        tmp_path,
        "--device",
        "cpu",
        "--batch-size",
        2,
    ]
    done = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert "in batches of 4" in done.stderr
    assert run_rdd("test", tiny_config, tmp_path, "--work-dir", tmp_path / "alone", "--device", "cpu").status == 0
    scores = [read_json(folder / "metrics.json") for folder in (tmp_path, tmp_path / "alone")]
    assert scores[0]["map50"] > 0
    assert all(scores[0][key] == pytest.approx(scores[1][key]) for key in ("images", "map50", "map50_95", "best_f1"))
    together, alone = (read_predictions(folder / "predictions.jsonl") for folder in (tmp_path, tmp_path / "alone"))
    assert len(together) == 7
    assert [each.image for each in together] == [each.image for each in alone]
    assert [each.scores[0] for each in together] == pytest.approx([each.scores[0] for each in alone], abs=2e-6)


@pytest.mark.slow
def test_a_signal_during_validation_keeps_the_epoch(tmp_path, monkeypatch, tiny_config, finished_run):
    with monkeypatch.context() as patch:
        patch.setattr("rdd.plugin.train.loop.try_validation", lambda runner: None)
        patch.setattr(
            "rdd.plugin.metric.RDDMetric.process", lambda *args, **kwargs: signal.raise_signal(signal.SIGTERM)
        )
        assert run_rdd("train", tiny_config, "--work-dir", tmp_path, "--device", "cpu").status == 143
    assert load_model(tmp_path / "epoch_1.pth")[1].score_thr is None
    assert run_rdd("train", tiny_config, "--work-dir", tmp_path, "--device", "cpu", "--resume").status == 0
    assert_same_state(tmp_path / "epoch_3.pth", finished_run / "epoch_3.pth")
    assert all("map50" in row for row in read_json(tmp_path / "history.json"))


@pytest.mark.slow
def test_muon_and_a_param_scheduler_resume_exactly(tmp_path, tiny_config):
    text = """optim_wrapper = dict(optimizer=dict(type="RDDMuon"))
param_scheduler = [dict(type="ExponentialLR", by_epoch=False, gamma=0.8)]
max_epochs = val_interval = 2"""
    config = child_config(tmp_path, tiny_config, text)
    assert run_rdd("train", config, "--work-dir", tmp_path / "whole", "--device", "cpu").status == 0
    folder = cut_back(tmp_path / "whole", tmp_path / "resumed", 1)
    assert run_rdd("train", config, "--work-dir", folder, "--device", "cpu", "--resume").status == 0
    assert_same_state(folder / "epoch_2.pth", tmp_path / "whole/epoch_2.pth")
