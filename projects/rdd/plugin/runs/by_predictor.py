"""A test in which a Predictor takes the model's place: for more views of each image, or for its faster runtime."""

from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import is_distributed
from mmengine.registry import DATASETS

from rdd.errors import UserError
from rdd.inference.decoding import MAX_CANDIDATES
from rdd.io.model_file import box_settings, read_model_info
from rdd.plugin.compat.config_links import is_overridden, overridden
from rdd.plugin.compat.model_zoo import nms_iou_key
from rdd.plugin.settings.unread import own_modules
from rdd.plugin.weights.model_config import changed_parts

USUAL_PIPELINE = ["ImageSource", "LoadLetterboxed", "mmdet.PackDetInputs"]
# The settings of the model's `test_cfg` that a Predictor has options for.
PASSED_ON = ("score_thr", "nms.iou_threshold", "multi_label", "max_per_img")
PRECISIONS = {"fp32": "fp32", "auto": "float"}
# With fewer images, converting a new model for OpenVINO takes longer than it saves.
LEAST_IMAGES = 100


def obstacle(cfg: Config) -> str | None:
    """What the config asks for that a Predictor cannot do."""
    if [step["type"] for step in cfg.test_dataloader.dataset.get("pipeline", ())] != USUAL_PIPELINE:
        return "this test_pipeline"
    ignored = (key for key in sorted(overridden(cfg)) if key.startswith("model.") and not key.endswith(PASSED_ON))
    return next(ignored, None)


def require_possible(cfg: Config, flag: str) -> None:
    if cause := obstacle(cfg):
        raise UserError(f"{flag} runs the model as `rdd predict` does, which cannot use {cause}: leave one out.")


def is_faster_and_exact(cfg: Config, weights: Path) -> bool:
    """True on a CPU, where the config runs just the model that the file describes, with none of the user's code."""
    if get_device() != "cpu" or is_distributed() or weights.suffix != ".safetensors" or obstacle(cfg):
        return False
    if own_modules(cfg) or cfg.get("custom_hooks") or cfg.test_cfg.get("type") != "RDDTestLoop":
        return False
    try:
        info = read_model_info(weights)
    except UserError:  # bare weights
        return False
    limits = box_settings(cfg.model)
    return (
        info.is_traceable
        and not info.pixel_steps
        and not changed_parts(cfg.model, info.model)
        and limits.keys() <= {"score_thr", "nms", "multi_label", "max_per_img", "nms_pre"}
        and limits.get("nms_pre") == MAX_CANDIDATES
        and limits["nms"].keys() == {"type", "iou_threshold"}
        and limits["nms"]["type"] == "nms"
        and cfg.test_cfg.get("precision", "fp32") in PRECISIONS
        and len(DATASETS.build(cfg.test_dataloader.dataset)) >= LEAST_IMAGES
    )


def predictor_options(cfg: Config) -> dict[str, Any]:
    """The options with which a Predictor runs the model as this config does."""
    limits = box_settings(cfg.model)
    return {
        "score_thr": limits["score_thr"],
        "nms_iou": limits["nms"]["iou_threshold"] if is_overridden(cfg, nms_iou_key(cfg)) else None,
        "multi_label": limits.get("multi_label", True),
        "max_boxes": limits["max_per_img"],
        "large": "resize",
        "img_size": cfg.test_dataloader.dataset.pipeline[1].img_size,
        "precision": PRECISIONS.get(cfg.test_cfg.get("precision", "fp32"), "float"),
    }


def load_labels_only(cfg: Config) -> None:
    """The Predictor reads the images itself."""
    cfg.test_dataloader.dataset.pipeline[1] = {"type": "LoadLabels"}
