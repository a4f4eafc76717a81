"""The GPU's way from pixels to boxes, run on the CPU device."""

import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
import torch

from prediction_helpers import assert_same_boxes, model_file, road  # noqa: F401
from rdd import Predictor
from rdd.errors import UserError
from rdd.inference.detector import Detector, Network, Settings
from rdd.inference.pipeline import threaded_map
from rdd.inference.runtimes import gpu, pytorch
from rdd.inference.views import View
from rdd.io.images import Picture
from waiting import Waits

# ruff: noqa: F811  (pytest finds the imported fixture by its name)

DEVICE = "cpu:0"  # any but plain `cpu` takes the GPU's way


class Crowd(torch.nn.Module):
    """Gives boxes in long chains of overlaps, whatever it sees."""

    def __init__(self, count, best=1.0):
        super().__init__()
        random = torch.Generator().manual_seed(0)
        corners = 60 * torch.rand(1, 2, count, generator=random)
        self.boxes = torch.cat([corners, corners + 20 + 10 * torch.rand(1, 2, count, generator=random)], dim=1)
        self.scores = best * torch.randperm(2 * count, generator=random).view(1, 2, count) / (2 * count)

    def forward(self, images):
        self.images = images
        return self.boxes.expand(len(images), -1, -1), self.scores.expand(len(images), -1, -1)


def detect(runtime, settings):
    detector = Detector([Network("crowd", runtime, ("D00", "D10"), 96)], settings)
    return detector.detect([detector.prepare(Picture(road(96, 96), 96, 96))])[0]


@pytest.mark.parametrize("size", [(96, 96), (150, 70), (50, 61), (700, 333)])
@pytest.mark.parametrize("mirrored", [False, True])
def test_the_device_makes_opencvs_input(size, mirrored):
    picture = Picture(np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), dtype=np.uint8), *size)
    view, network = View((0, 0, *size), 96, mirrored), Crowd(8)
    gpu.GPURuntime(network).predict([view.for_device(picture)], [view], 0.5, 0.5, False)
    np.testing.assert_allclose(network.images[0].int(), view.apply(picture), atol=1, rtol=0)


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize(("count", "score_thr", "nms_iou"), [(400, 0.1, 0.3), (3000, 0.9, 0.6), (3000, 0.01, 0.7)])
def test_suppression_on_the_device_changes_no_box(count, score_thr, nms_iou, multi_label):
    settings = Settings(score_thr, nms_iou, multi_label)
    found, expected = (detect(runtime(Crowd(count)), settings) for runtime in (gpu.GPURuntime, pytorch.PyTorchRuntime))
    assert_same_boxes(found, expected, pixels=0, score=0)


def test_the_device_drops_most_duplicates_itself():
    runtime, view = gpu.GPURuntime(Crowd(400)), View((0, 0, 96, 96), 96)
    _, scores = runtime.predict([road(96, 96)], [view], 0.1, 0.3, False)
    assert len(detect(runtime, Settings(0.1, 0.3))) <= (scores >= 0.1).sum() < 400 / 4


def test_scores_that_are_not_numbers_reach_the_host():
    with pytest.raises(UserError, match="not numbers"):
        detect(gpu.GPURuntime(Crowd(2000, best=np.nan)), Settings(0.5))


def test_a_model_gives_the_hosts_boxes(model_file):
    pictures = [road(96, 96), road(300, 100), road(40, 96), road(96, 96, seed=1)]
    on_device, on_host = (Predictor(model_file, runtime="torch", device=device) for device in (DEVICE, "cpu"))
    for found, expected in zip(on_device.predict(pictures), on_host.predict(pictures), strict=True):
        assert_same_boxes(found, expected)


def test_two_runtimes_never_undo_each_others_precision():
    seen = []

    class Slow(Crowd):
        def forward(self, images):
            time.sleep(0.002)
            seen.append(torch.backends.cudnn.allow_tf32)
            return super().forward(images)

    runtimes, before = [pytorch.PyTorchRuntime(Slow(8)) for _ in range(2)], torch.backends.cudnn.allow_tf32
    list(threaded_map(lambda runtime: runtime(road(96, 96)[None]), runtimes * 10, 2))
    assert (seen, torch.backends.cudnn.allow_tf32) == ([False] * 20, before)


@pytest.mark.slow
def test_a_second_start_on_a_device_needs_no_openmmlab(model_file):
    (expected,) = Predictor(model_file, runtime="torch", device="cpu").predict(road(300, 100))
    assert_same_boxes(next(Predictor(model_file, device=DEVICE).predict(road(300, 100))), expected)
    program = f"import sys, rdd; rdd.Predictor({str(model_file)!r}, device={DEVICE!r}); print('mmdet' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "False\n"


@pytest.mark.gpu
@pytest.mark.parametrize("batch_size", [1, 4])
def test_replayed_graphs_give_each_picture_its_own_boxes(model_file, batch_size, monkeypatch):
    replays, replay = [], torch.cuda.CUDAGraph.replay
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: replays.append(replay(graph)))
    pictures = [road(*size, seed) for seed in range(24) for size in ((96, 96), (300, 100))]
    on_device = Predictor(model_file, precision="fp32", batch_size=batch_size)
    on_host = Predictor(model_file, runtime="torch", device="cpu")
    for found, expected in zip(on_device.predict(pictures), on_host.predict(pictures), strict=True):
        assert_same_boxes(found, expected)
    assert len(replays) > 8


def test_a_batch_of_files_is_read_back_once(model_file, tmp_path, monkeypatch):
    for seed in range(20):
        cv2.imwrite(str(tmp_path / f"{seed}.png"), road(128 + seed // 3, 96, seed))
    predictor, waits, read_back = Predictor(model_file, runtime="torch", device=DEVICE), Waits(), []
    predict = gpu.GPURuntime.predict

    def watched(*args):
        with waits:
            return predict(*args)

    monkeypatch.setattr(gpu.GPURuntime, "predict", watched)
    monkeypatch.setattr(torch.Tensor, "cpu", lambda tensor: read_back.append(len(tensor)) or tensor)
    assert all(map(len, predictor.predict(tmp_path)))
    assert sorted(read_back) == [4, 16]
    assert set(waits.calls) <= {"lift_fresh"}  # uploads
