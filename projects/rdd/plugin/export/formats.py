"""Exports to ONNX, OpenVINO and traced PyTorch, each checked against the unfolded model before it is kept."""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
import torch
from mmengine.config import ConfigDict
from torch import nn

from rdd.errors import UserError
from rdd.inference.letterbox import resize
from rdd.inference.runtimes import INPUT_NAME, OUTPUT_NAMES, TRACED_INFO_FILE, Runtime, openvino, pytorch
from rdd.io.atomic import atomic_path
from rdd.io.model_file import METADATA_KEY, ModelInfo
from rdd.plugin.export.deploy import DeployedNetwork

Format = Literal["onnx", "openvino", "torch"]

OPSET = 17
TRACED_SHAPE = (1, 64, 96, 3)
# Neither is the traced one, so that a size which the trace took for a constant shows.
CHECKED_SHAPES = ((160, 160), (224, 128))
CHECKED_BOXES = 100
MAX_BOX_ERROR = 0.1  # pixels
MAX_SCORE_ERROR = 1e-3


def export(detector: nn.Module, info: ModelInfo, to: Format, target: Path) -> None:
    if to == "torch":
        with atomic_path(target) as partial:
            with _tracing():
                traced = torch.jit.trace(DeployedNetwork(detector), _example(), check_trace=False)
                torch.jit.save(traced, partial, _extra_files={TRACED_INFO_FILE: info.to_json()})
            check_against_source(pytorch.PyTorchRuntime(pytorch.read_export(partial)[0]), detector)
    elif to == "onnx":
        content = to_checked_onnx(detector, info)
        with atomic_path(target) as partial:
            partial.write_bytes(content)
    else:
        with saved_openvino(openvino.from_onnx(to_onnx(detector, info)), target) as model:
            check_against_source(openvino.OpenVINORuntime(lambda: model, None, fp32=True), detector)


def to_onnx(detector: nn.Module, info: ModelInfo) -> bytes:
    free = {INPUT_NAME: {0: "batch", 1: "height", 2: "width"}}
    free |= {name: {0: "batch", 2: "candidates"} for name in OUTPUT_NAMES}
    network, file = DeployedNetwork(detector), BytesIO()
    with _tracing():
        # The TorchScript exporter takes a second or two, and a user's first prediction waits for it.
        names = {"input_names": [INPUT_NAME], "output_names": list(OUTPUT_NAMES)}
        torch.onnx.export(network, (_example(),), file, dynamo=False, opset_version=OPSET, dynamic_axes=free, **names)
    # Protobuf messages merge when they are joined, which spares parsing the weights again.
    metadata = onnx.ModelProto(metadata_props=[{"key": METADATA_KEY, "value": info.to_json()}])
    return file.getvalue() + metadata.SerializeToString()


def to_checked_onnx(detector: nn.Module, info: ModelInfo) -> bytes:
    content = to_onnx(detector, info)
    check_against_source(openvino.OpenVINORuntime(lambda: openvino.from_onnx(content), None, fp32=True), detector)
    return content


@contextmanager
def saved_openvino(model: Any, target: Path) -> Iterator[Any]:
    """Yields the model as read back from disk; it becomes `target` (a folder or `.xml`) if the block succeeds."""
    xml = target if target.suffix.lower() == ".xml" else target / "model.xml"
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".", ignore_cleanup_errors=True) as scratch:
        openvino.save(model, Path(scratch, "model.xml"))
        yield openvino.read_export(Path(scratch, "model.xml"))[0]
        xml.parent.mkdir(exist_ok=True)
        Path(scratch, "model.bin").replace(xml.with_suffix(".bin"))
        Path(scratch, "model.xml").replace(xml)


def check_against_source(runtime: Runtime, detector: nn.Module) -> None:
    """The runtime must give each of the best boxes that mmyolo's own decoder gets from the unfolded model."""
    blotches = np.random.default_rng(0).integers(0, 256, (24, 24, 3), dtype=np.uint8)
    for height, width in CHECKED_SHAPES:
        image = resize(blotches, width, height)
        expected = source_candidates(detector, image, CHECKED_BOXES)
        (boxes,), (scores,) = runtime(image[None])
        box_errors = np.abs(boxes.T.clip(0, [width, height] * 2) - expected.bboxes.numpy()[:, None]).max(axis=2)
        score_errors = np.abs(scores[expected.labels.numpy()] - expected.scores.numpy()[:, None])
        if not ((box_errors <= MAX_BOX_ERROR) & (score_errors <= MAX_SCORE_ERROR)).any(axis=1).all():
            raise UserError(
                f"The converted network does not give the model's boxes at {width} x {height}, so it was not kept: "
                "one of its layers cannot be traced; predict with the model file and --runtime torch."
            )


@torch.no_grad()
def source_candidates(detector: nn.Module, image: np.ndarray, count: int) -> Any:
    """The best boxes before NMS, on letterboxed RGB pixels."""
    outputs = detector(torch.from_numpy(image).permute(2, 0, 1)[None] / 255, mode="tensor")
    metas = [{"ori_shape": image.shape[:2], "scale_factor": (1, 1)}]
    settings = ConfigDict(multi_label=True, score_thr=0, nms_pre=count)
    with warnings.catch_warnings(action="ignore"):  # about mmdet's use of meshgrid
        return detector.bbox_head.predict_by_feat(*outputs, batch_img_metas=metas, cfg=settings, with_nms=False)[0]


def _example() -> torch.Tensor:
    return torch.zeros(TRACED_SHAPE, dtype=torch.uint8)


@contextmanager
def _tracing() -> Iterator[None]:
    # The tracer warns of every shape that it reads; the check against the source settles whether that mattered.
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        yield
