"""Tiny models whose boxes depend on the picture, and a stand-in network whose right answers are known."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from training_helpers import shipped_config

TINY = {"widen_factor": 0.0625, "img_size": 96}


def road(width=128, height=96, seed=0):
    """BGR blotches with sharp edges."""
    blotches = np.random.default_rng(seed).integers(0, 256, (9, 12, 3), dtype=np.uint8)
    return cv2.resize(blotches, (width, height), interpolation=cv2.INTER_NEAREST)


def lively_model(name, **options):
    """An untrained detector and its ModelInfo. Its BatchNorm has real statistics, and its scores are spread out."""
    import torch

    from rdd.plugin.weights.files import build_model, model_info

    info = model_info(shipped_config(name, **options), score_thr=0.6)
    torch.manual_seed(0)
    model = build_model(info.model)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            torch.nn.init.uniform_(layer.weight, 0.3, 0.6)
            torch.nn.init.normal_(layer.bias, 0.5, 0.2)
    pixels = np.stack([road(96, 96, seed) for seed in range(4)])
    with torch.no_grad():
        model.train()(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255, mode="tensor")
    return model.eval(), info


@cache
def write_model(path, classes=("D00", "D10", "D20", "D40"), **changes):
    from rdd.plugin.weights.files import save_model_file

    model, info = lively_model("rdd_yolo_v8n", classes=classes, **TINY)
    save_model_file(path, model.state_dict(), replace(info, **changes))
    return path


@pytest.fixture
def model_file(tmp_path_factory, monkeypatch):
    """A tiny RDD-YOLO. All tests share its compiled form, and keep out of the user's cache."""
    monkeypatch.setenv("RDD_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "compiled"))
    return write_model(tmp_path_factory.getbasetemp() / "lively.safetensors")


def assert_same_boxes(found, expected, pixels=0.1, score=1e-3):
    """In any order, since near-equal scores may swap."""
    assert len(found) == len(expected) > 0
    close = np.abs(found.boxes[:, None] - expected.boxes).max(axis=2) <= pixels
    close &= np.abs(found.scores[:, None] - expected.scores) <= score
    close &= np.array(found.names)[:, None] == np.array(expected.names)
    assert close.any(axis=0).all() and close.any(axis=1).all()


class PaintFinder:
    """A runtime that finds patches of pure red (class 0) and pure green (class 1)."""

    description, batch_size, streams = "paint", 1, 1

    def __init__(self, score=0.9):
        self.score, self.batches = score, []

    def __call__(self, images, score_thr=0):
        self.batches.append(images.shape)
        boxes, scores = np.zeros((len(images), 4, 64), np.float32), np.zeros((len(images), 2, 64), np.float32)
        for index, image in enumerate(images.astype(int)):
            patches = [
                (label, x, y, width, height)
                for label in (0, 1)
                for x, y, width, height, _ in cv2.connectedComponentsWithStats(
                    (image[..., label] - image[..., 2] > 127).astype(np.uint8)
                )[2][1:]
            ]
            for column, (label, x, y, width, height) in enumerate(patches):
                boxes[index, :, column] = x, y, x + width, y + height
                scores[index, label, column] = self.score
        return boxes, scores
