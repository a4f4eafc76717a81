"""Exports to ONNX, OpenVINO and traced PyTorch, each checked against the unfolded model before it is kept."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import nn

from rdd.choices import ExportFormat
from rdd.inference.runtimes import INPUT_NAME, OUTPUT_NAMES, SURFACE_NAME, openvino
from rdd.io.atomic import atomic_path
from rdd.io.model_file import METADATA_KEY, ModelInfo
from rdd.plugin.export.deploy import DeployedNetwork
from rdd.plugin.export.onnx_nms import with_nms
from rdd.plugin.export.tracing import check_against_source, example, to_checked_trace, tracing

OPSET = 17


def without_surface(detector: nn.Module, info: ModelInfo) -> ModelInfo:
    """Removes the detector's surface head, and returns the matching info."""
    if not info.has_surface:
        return info
    detector.surface_head = None
    return replace(info, model=info.model | {"surface_head": None, "frozen_detector": False})


def export(
    detector: nn.Module,
    info: ModelInfo,
    to: ExportFormat,
    target: Path,
    shape: tuple[int, int] | None = None,
    nms: bool = False,
) -> None:
    if to == "torch":
        content = to_checked_trace(detector, info)
        with atomic_path(target) as partial:
            partial.write_bytes(content)
    elif to == "onnx":
        content = to_checked_onnx(detector, info, casts_first=True)
        content = to_onnx(detector, info, True, shape) if shape else content
        with atomic_path(target) as partial:
            partial.write_bytes(with_nms(content, info) if nms else content)
    else:
        with saved_openvino(openvino.from_onnx(to_onnx(detector, info)), target) as model:
            check_against_source(openvino.OpenVINORuntime(lambda: model, None, fp32=True), detector)


def to_onnx(
    detector: nn.Module, info: ModelInfo, casts_first: bool = False, shape: tuple[int, int] | None = None
) -> bytes:
    free = {INPUT_NAME: {0: "batch", 1: "height", 2: "width"}}
    free |= {name: {0: "batch", 2: "candidates"} for name in OUTPUT_NAMES}
    if info.has_surface:
        free[SURFACE_NAME] = {0: "batch", 2: "rows", 3: "columns"}
    network, file = DeployedNetwork(detector, casts_first), BytesIO()
    images, axes = (torch.zeros(1, *shape, 3, dtype=torch.uint8), None) if shape else (example(), free)
    with tracing():
        # The TorchScript exporter takes a second or two, and a user's first prediction waits for it.
        names = {"input_names": [INPUT_NAME], "output_names": list(free)[1:]}
        torch.onnx.export(network, (images,), file, dynamo=False, opset_version=OPSET, dynamic_axes=axes, **names)
    # Protobuf messages merge when they are joined, which spares parsing the weights again.
    metadata = onnx.ModelProto(metadata_props=[{"key": METADATA_KEY, "value": info.to_json()}])
    return file.getvalue() + metadata.SerializeToString()


def to_checked_onnx(detector: nn.Module, info: ModelInfo, casts_first: bool = False) -> bytes:
    content = to_onnx(detector, info, casts_first)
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
