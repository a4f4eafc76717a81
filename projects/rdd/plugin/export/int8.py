"""Gives `rdd.int8` the network of a PyTorch detector."""

from collections.abc import Sequence
from pathlib import Path

from torch import nn

from rdd.detections import Detections
from rdd.int8 import calibrating
from rdd.io.model_file import ModelInfo
from rdd.plugin.export.formats import saved_openvino, to_checked_onnx
from rdd.plugin.weights.files import load_model


def calibrate(path: Path, photos: Sequence[Path], truths: Sequence[Detections]) -> str:
    detector, info = load_model(path)
    return calibrating.calibrate(path, to_checked_onnx(detector, info), info, photos, truths)


def export_int8(detector: nn.Module, info: ModelInfo, data: Path, target: Path) -> float | None:
    network = to_checked_onnx(detector, info)
    return calibrating.export_int8(network, info, data, lambda model: saved_openvino(model, target))
