"""A file from a stranger runs no code."""

import os
import shutil
from dataclasses import replace

import mmcv.ops
import pytest
import torch
from mmengine.logging import HistoryBuffer

import rdd.plugin  # noqa: F401
from rdd.errors import UserError
from rdd.plugin.compat.checkpoints import read_checkpoint
from rdd.plugin.compat.config_links import look_up
from rdd.plugin.weights.files import load_model, save_model_file
from training_helpers import run_rdd


class Call:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def test_a_pickle_cannot_call_anything(tmp_path):
    for call in (
        Call(os.mkdir, str(tmp_path / "ran")),
        Call(getattr, HistoryBuffer, "__init__"),
        Call(getattr, "", "join"),
    ):
        torch.save({"state_dict": {}, "meta": {"x": call}}, tmp_path / "bad.pth")
        with pytest.raises(UserError, match="would run code"):
            read_checkpoint(tmp_path / "bad.pth")
    assert not (tmp_path / "ran").exists()


def test_mmengines_log_buffers_load_and_leave_their_class_alone(tmp_path):
    torch.save({"log": HistoryBuffer([1.0, 3.0], [1, 1])}, tmp_path / "logged.pth")
    assert read_checkpoint(tmp_path / "logged.pth")["log"].statistics("mean") == 2
    assert HistoryBuffer([5.0], [1]).statistics("max") == 5


@pytest.mark.slow
def test_config_text_in_a_checkpoint_is_not_run(tmp_path, tiny_config, finished_run):
    from mmdet.apis import DetInferencer

    folder = shutil.copytree(finished_run, tmp_path / "run")
    checkpoint = torch.load(folder / "epoch_3.pth", weights_only=True)
    text = f"open({str(tmp_path / 'ran')!r}, 'w')"
    checkpoint["meta"].update(cfg=text, config=text)
    checkpoint["meta"]["flags"]["default_hooks.timer"] = {"type": "os.mkdir", "path": str(tmp_path / "ran")}
    checkpoint["message_hub"]["runtime_info"]["cfg"] = text
    torch.save(checkpoint, folder / "epoch_3.pth")
    with pytest.raises(UserError, match="is not run"):
        DetInferencer(weights=str(folder / "epoch_3.pth"), scope="rdd")
    assert run_rdd("train", tiny_config, "--work-dir", folder, "--resume").status == 0
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (("neck", "upsample_cfg", "type"), "os.mkdir", "--import MODULE"),
        (("neck", "upsample_cfg", "type"), "antigravity", "--import MODULE"),
        (("neck", "type"), "mmdet.BertModel", "--import MODULE"),
        (("test_cfg", "nms", "type"), "print('ran') or nms", "only use 'nms'"),
        (("test_cfg", "nms"), [["type", "print('ran') or nms"]], "only use 'nms'"),
        (("backbone", "init_cfg"), {"type": "Pretrained", "checkpoint": "http://127.0.0.1:9/x"}, "init_cfg"),
        (("custom_imports",), {"imports": ["this"]}, "custom_imports"),
    ],
)
def test_a_model_file_names_registered_components_only(tmp_path, finished_run, keys, value, message):
    model, info = load_model(finished_run / "best.safetensors")
    look_up(info.model, keys[:-1])[keys[-1]] = value
    save_model_file(tmp_path / "bad.safetensors", model.state_dict(), replace(info))
    with pytest.raises(UserError, match=message):
        load_model(tmp_path / "bad.safetensors")


def test_compiled_operators_other_than_nms_say_what_is_missing():
    boxes = torch.tensor([[0.0, 0, 10, 10], [1, 1, 10, 10], [20, 20, 30, 30]])
    assert mmcv.ops.nms(boxes, torch.tensor([0.9, 0.8, 0.7]), 0.5)[1].tolist() == [0, 2]
    with pytest.raises(UserError, match="full mmcv"):
        mmcv.ops.soft_nms(boxes, torch.ones(3))
