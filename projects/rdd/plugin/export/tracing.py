"""Tracing a network, and checking that what was traced gives the model's boxes."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from mmdet.datasets.transforms import PackDetInputs
from mmengine.config import ConfigDict
from torch import nn

from rdd.errors import NotExportable
from rdd.inference.fusion import KEEP_ALL_IOU
from rdd.inference.letterbox import resize
from rdd.inference.runtimes import TRACED_INFO_FILE, Runtime, pytorch
from rdd.inference.views import View
from rdd.io.images import read_image, write_image
from rdd.io.model_file import ModelInfo
from rdd.plugin.export.deploy import DeployedNetwork, MMDetNetwork
from rdd.plugin.transforms.loading import LoadLetterboxed

TRACED_SHAPE = (1, 64, 96, 3)
# Both differ from the traced shape, to reveal any size that the trace stored as a constant.
CHECKED_SIZES = ((160, 160, 160), (136, 256, 224))  # width, height and input size
META_KEYS = ("ori_shape", "img_shape", "scale_factor", "pad_param")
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


def deployed(detector: nn.Module) -> nn.Module:
    """The network for the PyTorch runtime: folded if that gives the same boxes, otherwise the detector as it is."""
    try:
        network = DeployedNetwork(detector)
        check_against_source(pytorch.PyTorchRuntime(network), detector)
    except NotExportable:
        return MMDetNetwork(detector)
    return network


def check_against_source(runtime: Runtime, detector: nn.Module) -> None:
    """Raises NotExportable unless the runtime gives the same best boxes as `rdd test` does with the detector."""
    blotches = np.random.default_rng(0).integers(0, 256, (24, 24, 3), dtype=np.uint8)
    for width, height, img_size in CHECKED_SIZES:
        with TemporaryDirectory() as folder:
            write_image(path := Path(folder, "picture.png"), resize(blotches, width, height))
            expected, view = as_tested(detector, path, img_size), View((0, 0, width, height), img_size)
            try:
                (boxes,), (scores,), *surface = runtime(view.apply(read_image(path))[None])
            except RuntimeError as error:  # the trace stored a size as a constant
                raise _differs(width, height) from error
        found = expected.pred_instances
        box_errors = np.abs(view.restore(boxes.T) - found.bboxes.numpy()[:, None]).max(axis=2)
        score_errors = np.abs(scores[found.labels.numpy()] - found.scores.numpy()[:, None])
        has_boxes = ((box_errors <= MAX_BOX_ERROR) & (score_errors <= MAX_SCORE_ERROR)).any(axis=1).all()
        if not has_boxes or not all(np.allclose(each, expected.pred_surface, atol=MAX_SCORE_ERROR) for each in surface):
            raise _differs(width, height)


def _differs(width: int, height: int) -> NotExportable:
    return NotExportable(
        f"The converted network does not give the model's boxes at {width} x {height}, so it was not kept: "
        "one of its layers cannot be traced; predict with the model file and --runtime torch."
    )


@torch.no_grad()
def as_tested(detector: nn.Module, path: Path, img_size: int) -> Any:
    """The best boxes before NMS, computed with the test pipeline and `test_step`."""
    packed = PackDetInputs(META_KEYS)(LoadLetterboxed(img_size)({"img_path": str(path)}))
    nms = {"type": "nms", "iou_threshold": KEEP_ALL_IOU}
    best = ConfigDict(multi_label=True, score_thr=0, nms_pre=CHECKED_BOXES, nms=nms, max_per_img=CHECKED_BOXES)
    with patch.object(detector.bbox_head, "test_cfg", best), warnings.catch_warnings(action="ignore"):
        return detector.test_step({key: [value] for key, value in packed.items()})[0]


def example() -> torch.Tensor:
    return torch.zeros(TRACED_SHAPE, dtype=torch.uint8)


@contextmanager
def tracing() -> Iterator[None]:
    # The tracer warns about every shape that it reads. `check_against_source` shows whether that mattered.
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        yield
