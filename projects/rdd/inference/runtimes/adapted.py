"""ONNX files with an input or outputs of their own: Ultralytics' exports, and ours with `--static` or `--nms`."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from rdd.classes import canonical_name
from rdd.errors import UserError
from rdd.inference.fusion import KEEP_ALL_IOU
from rdd.inference.runtimes import DETECTIONS_NAME, Outputs, Runtime, onnx, openvino
from rdd.inference.views import FramedView
from rdd.io.cache import digest_files
from rdd.io.model_file import DEFAULT_NMS_IOU, ModelInfo

ROW = 6  # a ready box: its four numbers, its score and its class


@dataclass
class AdaptedRuntime:
    """`decode` turns one picture's first output into boxes and scores."""

    inner: Runtime
    view: Callable[..., FramedView]
    shape: tuple[int, int] | None
    decode: Callable[[np.ndarray, np.ndarray], Outputs] | None
    is_ultralytics: bool = False
    batch_size: int = 1

    def __post_init__(self) -> None:
        self.description, self.streams = self.inner.description, self.inner.streams
        self.needs_all_pixels = self.is_ultralytics  # its boxes would differ on a JPEG that was decoded at half size

    def __call__(self, images: np.ndarray, score_thr: float = 0) -> Outputs:
        results = []
        for image in images:
            pixels = np.ascontiguousarray(image.transpose(2, 0, 1), np.float32) / 255 if self.is_ultralytics else image
            first, *others = (output[0] for output in self.inner(pixels[None]))
            results.append([*(self.decode(first, image) if self.decode else [first]), *others])
        return tuple(map(np.stack, zip(*results, strict=True)))


def corners(boxes: np.ndarray) -> np.ndarray:
    """From (4, N) centres and sizes."""
    return np.concatenate([boxes[:2] - boxes[2:] / 2, boxes[:2] + boxes[2:] / 2])


def from_rows(classes: int, rows: np.ndarray, image: np.ndarray) -> Outputs:
    return rows[:, :4].T, rows[:, 4] * (rows[:, 5] == np.arange(classes)[:, None])


def from_grid(output: np.ndarray, image: np.ndarray) -> Outputs:
    return corners(output[:4]), output[4:]


def from_queries(classes: int, rows: np.ndarray, image: np.ndarray) -> Outputs:
    """RT-DETR's boxes are shares of the input. Its earlier exports have a score for each class, not a row of six."""
    is_ready = rows.shape[1] == ROW and (rows[:, 5] == rows[:, 5].round()).all()
    boxes, scores = from_rows(classes, rows, image) if is_ready else (rows[:, :4].T, rows[:, 4:].T)
    return corners(boxes) * np.array(image.shape[1::-1] * 2, np.float32)[:, None], scores


def sizes(port: Any) -> list[int | None]:
    return [side.get_length() if side.is_static else None for side in port.partial_shape]


def read_onnx(
    path: Path, runtime_for: Callable[[Any, str, bool], Runtime], runtime: str = "openvino", fp32: bool = False
) -> tuple[Runtime, ModelInfo]:
    """`runtime_for` is that of `rdd.int8`, a layer above: a user may have quantized the export."""
    model = openvino.read_model(path)

    def as_it_is() -> Runtime:
        if runtime == "onnx":
            return onnx.OnnxRuntime(path.read_bytes())
        return openvino.OpenVINORuntime(lambda: model, digest_files(path), fp32=True, as_it_is=True)

    if model.has_rt_info(["framework", "names"]) and not model.has_rt_info(openvino.INFO_PATH):
        return from_ultralytics(path, model, as_it_is)
    info = openvino.export_info(model, path)
    _, height, width, _ = sizes(model.input(0))
    shape, has_nms = (height, width) if height and width else None, DETECTIONS_NAME in model.output(0).names
    if not shape and not has_nms:
        if runtime == "onnx":
            return as_it_is(), info
        return runtime_for(model, digest_files(path), fp32), info
    decode = partial(from_rows, len(info.classes)) if has_nms else None
    adapted = AdaptedRuntime(as_it_is(), partial(FramedView, shape=shape), shape, decode)
    return adapted, replace(info, img_size=max(shape)) if shape else info


def from_ultralytics(path: Path, model: Any, runtime: Callable[[], Runtime]) -> tuple[Runtime, ModelInfo]:
    metadata = {key: value.astype(str) for key, value in model.get_rt_info(["framework"]).astype(dict).items()}
    if (task := metadata.get("task", "detect")) != "detect":
        raise UserError(f"{path} is a model for the task {task!r}: only Ultralytics' detectors of boxes can be used.")
    try:
        names, img_size = (ast.literal_eval(metadata[key]) for key in ("names", "imgsz"))
        classes, img_size = tuple(canonical_name(str(names[index])) for index in range(len(names))), int(max(img_size))
        (batch, channels, height, width), (_, _, last) = sizes(model.input(0)), sizes(model.output(0))
    except (KeyError, ValueError, SyntaxError, TypeError) as error:
        raise UserError(f"{path} is not as Ultralytics exports a detector ({error!r}): export it again.") from error
    if batch not in (1, None) or channels != 3 or model.input(0).element_type.get_type_name() != "f32":
        raise UserError(f"{path} does not take one colour picture in fp32: export it with batch=1, and without half.")
    is_ready = metadata.get("end2end") == "True" or "'nms': True" in metadata.get("args", "")
    is_detr = "DETR" in metadata.get("head", "") or (not is_ready and last in (ROW, 4 + len(classes)))
    decode = partial(from_queries if is_detr else from_rows, len(classes)) if is_ready or is_detr else from_grid
    shape = (height, width) if height and width else (img_size, img_size) if is_detr else None
    view = partial(FramedView, shape=shape, stretched=is_detr, interpolated=True)
    settings = {"test_cfg": {"nms": {"iou_threshold": KEEP_ALL_IOU if is_ready or is_detr else DEFAULT_NMS_IOU}}}
    return AdaptedRuntime(runtime(), view, shape, decode, is_ultralytics=True), ModelInfo(settings, classes, img_size)
