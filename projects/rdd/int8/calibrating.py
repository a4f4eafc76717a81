"""Calibrating a model for 8-bit integers, within its model file or as an OpenVINO export."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from itertools import chain, cycle, islice
from pathlib import Path
from typing import Any

import numpy as np

from rdd.console import console
from rdd.detections import DEFAULT_SCORE_THR, Detections
from rdd.errors import UserError
from rdd.inference.detector import Detector, Network, Settings
from rdd.inference.fusion import scores_of
from rdd.inference.pipeline import batched
from rdd.inference.runtimes import openvino
from rdd.inference.stream import predict
from rdd.inference.views import View
from rdd.int8 import quantization
from rdd.int8.calibration import MAX_LOSS, MIN_BOXES, Calibration, ParamsByTensor, Trial, write_calibration
from rdd.int8.runtime import is_quantized, runtime_for
from rdd.int8.weightless_graph import read_tensors, weightless_graph, with_weights
from rdd.io.images import Picture, UnreadableImage, find_images, read_image
from rdd.io.model_file import ModelInfo
from rdd.scoring import score

CALIBRATION_IMAGES = 128
# Shares of the input size and of the picture's height, since users bring other sizes and shapes than training saw.
FRAMINGS = ((1.0, 1.0), (1.25, 0.6), (1.0, 1.0), (0.75, 0.75))
CHECKED_IMAGES = 100
LOWEST_SCORE = 0.001
RANKING_IMAGES, RANKING_BOXES, RUN_LAYERS = 8, 20, 4
FLOAT_LAYERS = (1, 2, 4, 8, 16)  # tried in turn; with more, little speed would be left to gain


def calibrate(path: Path, network: bytes, info: ModelInfo, photos: Sequence[Path], truths: Sequence[Detections]) -> str:
    """Adds a calibration to a model file, from training `photos` and validation `truths`. Returns the verdict.

    `network` is the file's ONNX network.
    """
    graph = weightless_graph(network, path)
    source = openvino.from_onnx(with_weights(graph, read_tensors(path)))
    inputs = _inputs(_shuffled(photos), info.img_size)
    paths, boxes = [Path(truth.image) for truth in truths], sum(map(len, truths))

    def map50(params: ParamsByTensor) -> float:
        found = _detect(quantization.quantized(source, params), info, paths)
        return score(found, truths, [""] * len(truths)).map50 or 0.0

    console.print(f"Calibrating on {len(inputs)} images, and validating on {len(truths)}.")
    exact, attempts = map50({}), []
    for layers, params in _less_and_less_quantized(source, inputs):
        trial = Trial(exact, map50(params), len(truths), boxes)
        console.print(
            f"mAP50 {exact:.4f} in fp32, and {trial.int8_map50:.4f} in int8 with {layers} layers kept in floating point"
        )
        attempts.append(Calibration(graph, params, trial))
        if trial.loses_little or boxes < MIN_BOXES:
            break
    best = max(attempts, key=lambda attempt: attempt.trial.int8_map50)
    write_calibration(path, best)
    return f"Calibrated {path}. {_verdict(best.trial)}"


def _verdict(trial: Trial) -> str:
    figures = f"Its mAP50 on {trial.images} images is {trial.int8_map50:.4f} in int8 and {trial.fp32_map50:.4f} in fp32"
    if trial.proves_int8:
        return f"{figures}, so int8 is its default on processors that gain from it."
    cause = f"{trial.boxes} boxes are too few to tell" if trial.boxes < MIN_BOXES else f"the loss is over {MAX_LOSS}"
    return f"{figures}, but {cause}: it runs in int8 only with --precision int8."


def export_int8(
    network: bytes, info: ModelInfo, data: Path, save: Callable[[Any], AbstractContextManager[Any]]
) -> float | None:
    """Returns the export's mAP50 with the ONNX `network`'s detections as labels, or None if that detects nothing."""
    paths = _shuffled(find_images(data) if data.is_dir() else [])
    if not (inputs := _inputs(paths, info.img_size)):
        raise UserError(f"--data {data} holds no readable photo: name a folder of photos like those to be searched.")
    source = openvino.from_onnx(network)
    # From the list's other end: pictures that the calibration has not seen, if there are enough.
    checked = [path for path, _ in islice(_readable(paths[::-1], info.img_size), CHECKED_IMAGES)]
    sure = (each[scores_of(each) >= (info.score_thr or DEFAULT_SCORE_THR)] for each in _detect(source, info, checked))
    truths = [replace(each, scores=None) for each in sure]
    with save(quantization.quantized(source, _measure(source, inputs))) as saved:
        return score(_detect(saved, info, checked), truths, [""] * len(truths)).map50


def _shuffled(paths: Sequence[Path]) -> list[Path]:
    return random.Random(0).sample(paths, len(paths))


def _readable(paths: Sequence[Path], img_size: int) -> Iterator[tuple[Path, Picture]]:
    for path in paths:
        try:
            yield path, read_image(path, img_size)
        except UnreadableImage as error:
            console.print(f"skipped: {error}")


def _inputs(paths: Sequence[Path], img_size: int) -> list[np.ndarray]:
    pictures = (picture for _, picture in islice(_readable(paths, img_size), CALIBRATION_IMAGES))
    return [
        View((0, int((1 - rows) * each.height), each.width, each.height), round(scale * img_size)).apply(each)[None]
        for each, (scale, rows) in zip(pictures, cycle(FRAMINGS))
    ]


def _measure(source: Any, inputs: Sequence[np.ndarray]) -> ParamsByTensor:
    return quantization.measure_params(source, inputs, openvino.compile_plainly)


def _detect(model: Any, info: ModelInfo, paths: Sequence[Path]) -> list[Detections]:
    """As `rdd test` would."""
    runtime = runtime_for(model, None, fp32=not is_quantized(model))
    settings = Settings(LOWEST_SCORE, info.nms_iou, multi_label=True)
    detector = Detector([Network("The model", runtime, info.classes, info.img_size, info.needs_nms)], settings)
    return [result.detections for result in predict(paths, detector)]


def _less_and_less_quantized(source: Any, inputs: Sequence[np.ndarray]) -> Iterator[tuple[int, ParamsByTensor]]:
    """Yields all parameters, then those without more and more of the most sensitive layers, with their number."""
    params = _measure(source, inputs)
    yield 0, params
    console.print("Looking for the layers that need floating point.")
    exact = list(map(openvino.compile_plainly(source), inputs[: 4 * RANKING_IMAGES]))
    damaged = np.argsort([-outputs["scores"].max() for outputs in exact])[:RANKING_IMAGES]

    def sensitivity(*layers: Sequence[str]) -> float:
        network = openvino.compile_plainly(
            quantization.quantized(source, {name: params[name] for name in chain(*layers)})
        )
        return sum(_difference(exact[index], network(inputs[index])) for index in damaged)

    # Each trial needs a compilation, so single layers are tried only within the most sensitive groups.
    runs = sorted(batched(quantization.layer_sources(source), RUN_LAYERS), key=lambda run: -sensitivity(*run))
    ranked = sorted(list(chain(*runs))[: max(FLOAT_LAYERS)], key=sensitivity, reverse=True)
    for count in FLOAT_LAYERS:
        left_out = set(chain(*ranked[:count]))
        yield count, {name: each for name, each in params.items() if name not in left_out}


def _difference(exact: Any, rounded: Any) -> float:
    """Squared, over the best candidates: of their scores, and of their corners as a share of their size."""
    best = np.argsort(-exact["scores"][0].max(axis=0))[:RANKING_BOXES]
    boxes = exact["boxes"][0][:, best]
    moved = (rounded["boxes"][0][:, best] - boxes) / np.tile(boxes[2:] - boxes[:2], (2, 1)).clip(min=1)
    return float(np.square(moved).mean(axis=0).sum() + np.square(rounded["scores"] - exact["scores"])[..., best].sum())
