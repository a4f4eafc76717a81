"""Turns an Ultralytics `.pt` into a model file, without Ultralytics and without running the file's pickle."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config

from rdd import zoo
from rdd.classes import canonical_name
from rdd.errors import UserError
from rdd.io.integrity import require_intact_archive
from rdd.io.model_file import MAX_IMG_SIZE, ModelInfo
from rdd.plugin.weights.files import build_model, model_info, save_model_file
from rdd.plugin.weights.ultralytics_layers import OtherNetwork, check_same_network, family_of, renamed_weights

# YOLOv8's depth, width and last stage's channels before widening, by the channels of the first convolution.
SIZES = {
    16: (0.33, 0.25, 1024),
    32: (0.33, 0.5, 1024),
    48: (0.67, 0.75, 768),
    64: (1.0, 1.0, 512),
    80: (1.0, 1.25, 512),
}
DEFAULT_IMG_SIZE = 640
DILL_TYPE = "dill._dill._load_type"  # Ultralytics has saved with dill wherever that was installed


class Inert:
    """Takes the place of every class and function that the pickle names. It keeps their attributes and does nothing."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass


def _builtin_type(name: str) -> type:
    """Stands in for the function by which dill names a built-in type. Of those, a network needs only sets."""
    return set if name == "set" else Inert


def import_ultralytics(source: str | Path, target: str | Path) -> ModelInfo:
    checkpoint = read_inertly(source)
    try:
        network = checkpoint.get("ema") or checkpoint["model"]
        weights = renamed_weights(network)
        info = describe(network, weights, checkpoint.get("train_args") or {})
        model = build_model(info.model)
        check_same_network(network, weights, model)
    except (OtherNetwork, AttributeError, KeyError, TypeError, ValueError) as error:
        cause = error if isinstance(error, OtherNetwork) else "it holds no Ultralytics network"
        raise UserError(
            f"{source} is not a YOLOv8 (n, s, m, l or x), YOLOv9c or YOLOv10l detector ({cause}): "
            "only those can be imported. Any other runs as it is: export it with format=onnx, and give that as --model."
        ) from error
    model.load_state_dict(weights)
    save_model_file(target, model.state_dict(), info)
    return info


def read_inertly(source: str | Path) -> Any:
    if not Path(source).is_file():
        raise UserError(f"{source} is not a file: check the path.")
    require_intact_archive(Path(source))
    try:
        names = torch.serialization.get_unsafe_globals_in_checkpoint(source)
        stand_ins = [
            (_builtin_type if name == DILL_TYPE else type(name.rpartition(".")[2], (Inert,), {}), name)
            for name in names
        ]
        with torch.serialization.safe_globals([Inert, *stand_ins]):
            return torch.load(source, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file can fail anywhere in the unpickler
        raise UserError(
            f"{source} is damaged, is not a PyTorch checkpoint, or cannot be read without running code: get it again."
        ) from error


def describe(network: Any, weights: dict[str, torch.Tensor], train_args: dict[str, Any]) -> ModelInfo:
    names = [str(network.names[index]) for index in range(len(network.names))]
    classes = tuple(map(canonical_name, names))
    if len(set(classes)) < len(classes):  # two spellings of one class are still two outputs
        classes = tuple(names)
    family = family_of(network)
    config = Config.fromfile(zoo.find_config(family))
    config.merge_from_dict({"classes": classes} | (_yolov8_size(weights) if family == "yolov8n" else {}))
    sides = train_args.get("imgsz") or DEFAULT_IMG_SIZE
    img_size = max(sides) if isinstance(sides, list | tuple) else sides
    if not 0 < img_size <= MAX_IMG_SIZE:
        raise OtherNetwork(f"its input size is {img_size}")
    return replace(model_info(config), img_size=math.ceil(img_size))


def _yolov8_size(weights: dict[str, torch.Tensor]) -> dict[str, Any]:
    stem_width = len(weights["backbone.stem.conv.weight"])
    if stem_width not in SIZES:
        raise OtherNetwork(f"its first layer has {stem_width} channels")
    return dict(zip(("deepen_factor", "widen_factor", "last_channels"), SIZES[stem_width], strict=True))
