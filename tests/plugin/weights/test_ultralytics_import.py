"""Ultralytics is no dependency, so these checkpoints hold a YOLOv8 written here, with its class and attribute names."""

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


class Conv(nn.Module):
    def __init__(self, inputs, outputs, size=1, stride=1):
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
        self.bn, self.act = nn.BatchNorm2d(outputs, eps=1e-3, momentum=1), nn.SiLU()

    def forward(self, x):
        return self.act(self.bn(self.conv(x)))


class Bottleneck(nn.Module):
    def __init__(self, width, add):
        super().__init__()
        self.cv1, self.cv2, self.add = Conv(width, width, 3), Conv(width, width, 3), add

    def forward(self, x):
        return self.cv2(self.cv1(x)) + self.add * x


class C2f(nn.Module):
    def __init__(self, inputs, outputs, depth=1, add=False):
        super().__init__()
        self.cv1, self.cv2 = Conv(inputs, outputs), Conv((2 + depth) * outputs // 2, outputs)
        self.m = nn.ModuleList(Bottleneck(outputs // 2, add) for _ in range(depth))

    def forward(self, x):
        parts = self.cv1(x).chunk(2, dim=1)
        for block in self.m:
            parts += (block(parts[-1]),)
        return self.cv2(torch.cat(parts, dim=1))


class SPPF(nn.Module):
    def __init__(self):
        super().__init__()
        self.cv1, self.cv2, self.m = Conv(256, 128), Conv(512, 256), nn.MaxPool2d(5, 1, 2)

    def forward(self, x):
        x = self.cv1(x)
        return self.cv2(torch.cat([nn.functional.max_pool2d(x, size, 1, size // 2) for size in (1, 5, 9, 13)], dim=1))


class Concat(nn.Module):
    def forward(self, parts):
        return torch.cat(parts, dim=1)


class Detect(nn.Module):
    def __init__(self):
        super().__init__()
        self.cv2, self.cv3 = (
            nn.ModuleList(
                nn.Sequential(Conv(width, 64, 3), Conv(64, 64, 3), nn.Conv2d(64, outputs, 1))
                for width in (64, 128, 256)
            )
            for outputs in (64, 2)
        )

    def forward(self, levels):
        return [(classify(x), regress(x)) for x, regress, classify in zip(levels, self.cv2, self.cv3, strict=True)]


class DetectionModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.names, self.model = {0: "Pothole", 1: "manhole"}, nn.Sequential(Conv(3, 16, 3, 2))
        for width, depth in ((32, 1), (64, 2), (128, 2), (256, 1)):
            self.model.extend([Conv(width // 2, width, 3, 2), C2f(width, width, depth, add=True)])
        self.model.append(SPPF())
        for width in (128, 64):
            self.model.extend([nn.Upsample(scale_factor=2), Concat(), C2f(3 * width, width)])
        for width in (64, 128):
            self.model.extend([Conv(width, width, 3, 2), Concat(), C2f(3 * width, 2 * width)])
        self.model.append(Detect())
        for index, layer in enumerate(self.model):
            layer.f = {11: [-1, 6], 14: [-1, 4], 17: [-1, 12], 20: [-1, 9], 22: [15, 18, 21]}.get(index, -1)

    def forward(self, x):
        outputs = []
        for layer in self.model:
            x = layer(x if layer.f == -1 else [outputs[index] for index in layer.f])
            outputs.append(x)
        return x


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
    for (logits, bins), classes, distances in zip(network.float().eval()(x), *model(x, mode="tensor"), strict=True):
        expected = torch.einsum("bsnhw,n->bshw", bins.unflatten(1, (4, 16)).softmax(2), torch.arange(16.0))
        torch.testing.assert_close((classes, distances), (logits, expected), atol=1e-3, rtol=0)
    import_(tmp_path, model=network).assert_refused("already exists")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda layers: setattr(layers[2], "__class__", C3k2), "layer 2 is C3k2"),
        (lambda layers: setattr(layers[11], "f", [-1, 5]), "layer 11 reads"),
        (lambda layers: setattr(layers[0], "act", nn.ReLU()), "ReLU"),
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
