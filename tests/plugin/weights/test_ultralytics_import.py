"""Ultralytics is no dependency, so these checkpoints hold imitations of its networks."""

import os
import pickle

import dill
import numpy as np
import pytest
import torch
from torch import nn

from prediction_helpers import road
from rdd.plugin.weights.files import load_model
from training_helpers import run_rdd
from ultralytics_networks import C2f, DetectionModel, yolov9c, yolov10l


class C3k2(C2f):
    pass


class Payload:
    def __init__(self, function, path):
        self.call = function, (str(path),)

    def __reduce__(self):
        return self.call


@pytest.fixture
def network():
    torch.manual_seed(0)
    return DetectionModel()


def import_(tmp_path, pickler=pickle, **checkpoint):
    torch.save(checkpoint, tmp_path / "best.pt", pickle_module=pickler)
    return run_rdd("import", tmp_path / "best.pt", "--out", tmp_path / "best.safetensors")


@torch.no_grad()
def test_the_imported_model_computes_the_same(network, tmp_path):
    x = torch.from_numpy(np.stack([road(96, 64, seed) for seed in range(2)])).permute(0, 3, 1, 2) / 255
    network(x)
    result = import_(tmp_path, model=DetectionModel(), ema=network.half(), train_args={"imgsz": [256, 320]})
    assert result.status == 0, result.err
    model, info = load_model(tmp_path / "best.safetensors")
    assert (info.classes, info.img_size) == (("D40", "manhole"), 320)
    assert_same_outputs(model(x, mode="tensor"), network.float().eval()(x))
    import_(tmp_path, model=network).assert_refused("already exists")


def assert_same_outputs(ours, theirs):
    for (logits, bins), classes, distances in zip(theirs, *ours, strict=True):
        expected = torch.einsum("bsnhw,n->bshw", bins.unflatten(1, (4, 16)).softmax(2), torch.arange(16.0))
        torch.testing.assert_close((classes, distances), (logits, expected), atol=1e-3, rtol=0)


@torch.no_grad()
@pytest.mark.parametrize("layers", [yolov9c, yolov10l])
@pytest.mark.slow
def test_the_later_families_compute_the_same(layers, tmp_path):
    torch.manual_seed(0)
    network = DetectionModel(layers())
    for norm in (layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)):
        norm.weight.uniform_(0.3, 0.6), norm.bias.normal_(0.5, 0.2)
    x = torch.from_numpy(np.stack([road(96, 64, seed) for seed in range(2)])).permute(0, 3, 1, 2) / 255
    network(x)
    result = import_(tmp_path, model=network.half())
    assert result.status == 0, result.err
    model, info = load_model(tmp_path / "best.safetensors")
    outputs = network.float().eval()(x)
    assert info.needs_nms == (layers is yolov9c)
    assert_same_outputs(model(x, mode="tensor"), outputs[-3:])
    if layers is yolov10l:
        assert_same_outputs(model.bbox_head.one_to_many(model.extract_feat(x)), outputs[:3])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda layers: setattr(layers[2], "__class__", C3k2), "layer 2 is C3k2"),
        (lambda layers: setattr(layers[11], "f", [-1, 5]), "layer 11 reads"),
        (lambda layers: setattr(layers[0], "act", nn.ReLU()), "ReLU"),
        (lambda layers: setattr(layers[0], "act", nn.Identity()), "Conv layers"),
        (lambda layers: setattr(layers[10], "mode", "bilinear"), "Upsample"),
        (lambda layers: setattr(layers[2].m[0], "add", False), "Bottleneck"),
        (lambda layers: layers[4].m.pop(1), "blocks.1"),
    ],
)
def test_another_architecture_is_refused(network, tmp_path, change, cause):
    change(network.model)
    import_(tmp_path, model=network).assert_refused("not a YOLOv8", cause)
    assert not (tmp_path / "best.safetensors").exists()


@pytest.mark.parametrize("function", [os.mkdir, os.makedirs])
@pytest.mark.parametrize("pickler", [pickle, dill])
def test_the_pickle_is_not_run(tmp_path, function, pickler):
    import_(tmp_path, pickler, model=Payload(function, tmp_path / "ran")).assert_refused("best.pt")
    assert not (tmp_path / "ran").exists()


def test_other_files_are_refused(network, tmp_path):
    import_(tmp_path, **network.state_dict()).assert_refused("no Ultralytics network")
    (tmp_path / "best.pt").write_text("<html>Not found</html>")
    run_rdd("import", tmp_path / "best.pt", "--out", tmp_path / "a.safetensors").assert_refused("damaged")


def test_a_file_saved_with_dill_gives_the_same_weights(network, tmp_path):
    (tmp_path / "dill").mkdir()
    assert import_(tmp_path, model=network).status == 0
    assert import_(tmp_path / "dill", dill, model=network, train_args={"kinds": (int, type(None))}).status == 0
    assert b"_load_type" in (tmp_path / "dill/best.pt").read_bytes()
    plain, dilled = (
        load_model(folder / "best.safetensors")[0].state_dict() for folder in (tmp_path, tmp_path / "dill")
    )
    torch.testing.assert_close(dilled, plain, atol=0, rtol=0)
