"""The metadata of a model file: `.safetensors` weights that describe their own network."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from safetensors import SafetensorError, safe_open

from rdd.errors import UserError

FORMAT_VERSION = 1
METADATA_KEY = "rdd"
MAX_IMG_SIZE = 8192
DEFAULT_NMS_IOU = 0.7


def box_settings(model: dict[str, Any]) -> dict[str, Any]:
    """The part of a model config that limits its final boxes. A two-stage detector has one for each stage."""
    settings = model.get("test_cfg") or {}
    return settings.get("rcnn", settings)


@dataclass(frozen=True)
class ModelInfo:
    """All that prediction needs beside the weights. `score_thr` is None until it has been tuned."""

    model: dict[str, Any]
    classes: tuple[str, ...]
    img_size: int
    score_thr: float | None = None
    near_copies: bool = True  # whether the split of its data kept near copies together
    pixel_steps: tuple[str, ...] = ()  # steps of its test pipeline that prediction cannot run

    @property
    def nms_iou(self) -> float:
        """The NMS IoU at which the score threshold was tuned."""
        nms = box_settings(self.model).get("nms")
        return float(nms.get("iou_threshold", DEFAULT_NMS_IOU)) if isinstance(nms, dict) else DEFAULT_NMS_IOU

    @property
    def needs_nms(self) -> bool:
        """False if the config's NMS IoU is 1, as YOLOv10's is."""
        return self.nms_iou < 1

    @property
    def has_surface(self) -> bool:
        return bool(self.model.get("surface_head"))

    @property
    def is_traceable(self) -> bool:
        """Whether this is mmyolo's detector or a subclass, which has `use_syncbn`. mmdet's run only in PyTorch."""
        return str(self.model.get("type")).endswith("YOLODetector") or "use_syncbn" in self.model

    def require_plain_input(self, source: object) -> None:
        if self.pixel_steps:
            raise UserError(
                f"{source} was scored with {self.pixel_steps[0]} in its test_pipeline, which only `rdd test` can run: "
                "to predict, do that step in the detector's `extract_feat`, and set the size with `img_size`."
            )

    def to_json(self) -> str:
        return json.dumps({"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def from_json(cls, text: str, source: str | Path) -> Self:
        try:
            fields = json.loads(text)
            if fields["format_version"] > FORMAT_VERSION:
                raise UserError(f"{source} has format version {fields['format_version']}: upgrade rdd-yolo to read it.")
            threshold = None if fields["score_thr"] is None else float(fields["score_thr"])
            classes, near_copies = tuple(map(str, fields["classes"])), bool(fields.get("near_copies"))
            steps = tuple(map(str, fields.get("pixel_steps", ())))
            info = cls(dict(fields["model"]), classes, int(fields["img_size"]), threshold, near_copies, steps)
            if not info.classes or not 0 < info.img_size <= MAX_IMG_SIZE or not 0 <= info.nms_iou <= 1:
                raise ValueError("no classes, or an impossible input size or IoU")
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise UserError(f"{source} has damaged metadata ({error}): get the file again.") from error
        return info


def read_metadata(path: str | Path) -> dict[str, str]:
    """A model file's metadata. Only the header is read."""
    try:
        with safe_open(path, framework="numpy") as file:
            return file.metadata() or {}
    except (OSError, SafetensorError) as error:
        raise UserError(f"{path} cannot be read as a model file ({error}): check the path, or get it again.") from error


def read_model_info(path: str | Path) -> ModelInfo:
    metadata = read_metadata(path)
    if METADATA_KEY not in metadata:
        raise UserError(
            f"{path} holds bare weights without a model's description: "
            "use a file that `rdd train` or `rdd import` wrote."
        )
    return ModelInfo.from_json(metadata[METADATA_KEY], path)
