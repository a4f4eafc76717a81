"""Tracing a network, and checking that what was traced gives the model's boxes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import numpy as np
import torch
from mmengine.config import ConfigDict
from torch import nn

from rdd.errors import UserError
from rdd.inference.letterbox import resize
from rdd.inference.runtimes import TRACED_INFO_FILE, Runtime, pytorch
from rdd.io.model_file import ModelInfo
from rdd.plugin.export.deploy import DeployedNetwork
from rdd.plugin.models.stock import has_surface

TRACED_SHAPE = (1, 64, 96, 3)
# Neither is the traced one, so that a size which the trace took for a constant shows.
CHECKED_SHAPES = ((160, 160), (224, 128))
CHECKED_BOXES = 100
MAX_BOX_ERROR = 0.1  # pixels
MAX_SCORE_ERROR = 1e-3


def to_checked_trace(detector: nn.Module, info: ModelInfo, device: str = "cpu") -> bytes:
    file = BytesIO()
    with tracing():
        traced = torch.jit.trace(DeployedNetwork(detector), example(), check_trace=False)
        torch.jit.save(traced, file, _extra_files={TRACED_INFO_FILE: info.to_json()})
    check_against_source(pytorch.PyTorchRuntime(pytorch.from_trace(file.getvalue()), device, fp32=True), detector)
    return file.getvalue()


def check_against_source(runtime: Runtime, detector: nn.Module) -> None:
    """The runtime must give each of the best boxes that mmyolo's own decoder gets from the unfolded model."""
    blotches = np.random.default_rng(0).integers(0, 256, (24, 24, 3), dtype=np.uint8)
    for height, width in CHECKED_SHAPES:
        image = resize(blotches, width, height)
        expected, expected_surface = source_outputs(detector, image, CHECKED_BOXES)
        (boxes,), (scores,), *surface = runtime(image[None])
        box_errors = np.abs(boxes.T.clip(0, [width, height] * 2) - expected.bboxes.numpy()[:, None]).max(axis=2)
        score_errors = np.abs(scores[expected.labels.numpy()] - expected.scores.numpy()[:, None])
        has_boxes = ((box_errors <= MAX_BOX_ERROR) & (score_errors <= MAX_SCORE_ERROR)).any(axis=1).all()
        if not has_boxes or not np.allclose(surface, expected_surface, atol=MAX_SCORE_ERROR):
            raise UserError(
                f"The converted network does not give the model's boxes at {width} x {height}, so it was not kept: "
                "one of its layers cannot be traced; predict with the model file and --runtime torch."
            )


@torch.no_grad()
def source_outputs(detector: nn.Module, image: np.ndarray, count: int) -> tuple[Any, list[np.ndarray]]:
    """The best boxes before NMS, and the surface if there is one, on letterboxed RGB pixels."""
    outputs = list(detector(torch.from_numpy(image).permute(2, 0, 1)[None] / 255, mode="tensor"))
    surface = [outputs.pop().sigmoid().numpy()] if has_surface(detector) else []
    metas = [{"ori_shape": image.shape[:2], "scale_factor": (1, 1)}]
    settings = ConfigDict(multi_label=True, score_thr=0, nms_pre=count)
    with warnings.catch_warnings(action="ignore"):  # about mmdet's use of meshgrid
        found = detector.bbox_head.predict_by_feat(*outputs, batch_img_metas=metas, cfg=settings, with_nms=False)
    return found[0], surface


def example() -> torch.Tensor:
    return torch.zeros(TRACED_SHAPE, dtype=torch.uint8)


@contextmanager
def tracing() -> Iterator[None]:
    # The tracer warns of every shape that it reads; the check against the source settles whether that mattered.
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        yield
