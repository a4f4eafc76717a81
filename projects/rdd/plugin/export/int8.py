"""An OpenVINO export in 8-bit integers, calibrated on the user's pictures."""

import logging
import random
import sys
from collections.abc import Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from rdd.console import console
from rdd.detections import DEFAULT_SCORE_THR
from rdd.errors import UserError
from rdd.inference.detector import Detector, Network, Settings
from rdd.inference.fusion import scores_of
from rdd.inference.runtimes import openvino
from rdd.inference.views import View
from rdd.io.images import Picture, UnreadableImage, find_images, read_image
from rdd.io.model_file import ModelInfo
from rdd.plugin.export.formats import saved_openvino, to_checked_onnx
from rdd.scoring import score

CALIBRATION_IMAGES = 100
CHECKED_IMAGES = 100
CHECKED_SCORE = 0.01
# The arithmetic that follows the last convolutions: 8 bits cannot hold a coordinate.
BOX_DECODER = r"^/decoder/[^/]+$"


def export_int8(detector: nn.Module, info: ModelInfo, data: Path, target: Path) -> float | None:
    """Returns the export's mAP50 with the source's detections as labels; None if the source detects nothing."""
    logging.getLogger("torch.utils.cpp_extension").setLevel(logging.ERROR)  # NNCF makes it warn of a missing CUDA
    try:
        import nncf
        from nncf.quantization.range_estimator import RangeEstimatorParametersSet
    except ModuleNotFoundError as error:
        raise UserError("--int8 needs NNCF: run `pip install nncf`.") from error
    paths = find_images(data) if data.is_dir() else []
    random.Random(0).shuffle(paths)
    calibration = [
        View((0, 0, picture.width, picture.height), info.img_size).apply(picture)[None]
        for picture in _read(paths[:CALIBRATION_IMAGES], info.img_size)
    ]
    if not calibration:
        raise UserError(f"--data {data} holds no readable photo: name a folder of photos like those to be searched.")

    source = openvino.from_onnx(to_checked_onnx(detector, info))
    nncf.set_log_level(logging.ERROR)
    with redirect_stdout(sys.stderr):
        quantised = nncf.quantize(
            source.clone(),
            nncf.Dataset(calibration),
            preset=nncf.QuantizationPreset.MIXED,
            subset_size=len(calibration),
            ignored_scope=nncf.IgnoredScope(names=_first_layer(source), patterns=[BOX_DECODER], validate=False),
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                # The default, a mean of each picture's extremes, clips the rare strong responses that damage causes.
                activations_range_estimator_params=RangeEstimatorParametersSet.MINMAX,
                disable_bias_correction=True,  # it made the scores of YOLOv8n worse
            ),
        )
    with saved_openvino(quantised, target) as saved:
        # From the list's other end: pictures that the calibration has not seen, if there are enough.
        return _agreement(source, saved, info, paths[-CHECKED_IMAGES:])


def _first_layer(model: Any) -> list[str]:
    """The nodes up to the first convolution, where rounding would drown faint cracks in the road's brightness."""
    nodes = model.get_ordered_ops()
    first = [node.get_type_name() for node in nodes].index("Convolution")
    return [node.get_friendly_name() for node in nodes[: first + 1]]


def _read(paths: Sequence[Path], img_size: int) -> Iterator[Picture]:
    for path in paths:
        try:
            yield read_image(path, img_size)
        except UnreadableImage as error:
            console.print(f"skipped: {error}")


def _agreement(source: Any, quantised: Any, info: ModelInfo, paths: Sequence[Path]) -> float | None:
    def detector(model: Any, int8: bool) -> Detector:
        runtime = openvino.OpenVINORuntime(lambda: model, None, fp32=not int8, int8=int8)
        return Detector([Network("The export", runtime, info.classes, info.img_size)], Settings(CHECKED_SCORE))

    exact, rounded = detector(source, int8=False), detector(quantised, int8=True)
    truths, predictions = [], []
    for picture in _read(paths, info.img_size):
        shots = exact.prepare(picture)
        (found,) = exact.detect([shots])
        truths.append(replace(found[scores_of(found) >= (info.score_thr or DEFAULT_SCORE_THR)], scores=None))
        predictions += rounded.detect([shots])
    return score(predictions, truths, [""] * len(truths)).map50
