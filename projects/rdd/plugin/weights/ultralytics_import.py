"""Turns an Ultralytics YOLOv8 `.pt` into a model file, without Ultralytics and without running the file's pickle."""

import math
from collections.abc import Iterator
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

# YOLOv8's layers: Ultralytics' type, the layers that it reads (-1 is the one before), and mmyolo's name for it.
LAYERS = [
    ("Conv", -1, "backbone.stem"),
    *[
        (kind, -1, f"backbone.stage{stage}.{index}")
        for stage in (1, 2, 3, 4)
        for index, kind in enumerate(("Conv", "C2f"))
    ],
    ("SPPF", -1, "backbone.stage4.2"),
    ("Upsample", -1, ""),
    ("Concat", [-1, 6], ""),
    ("C2f", -1, "neck.top_down_layers.0"),
    ("Upsample", -1, ""),
    ("Concat", [-1, 4], ""),
    ("C2f", -1, "neck.top_down_layers.1"),
    ("Conv", -1, "neck.downsample_layers.0"),
    ("Concat", [-1, 12], ""),
    ("C2f", -1, "neck.bottom_up_layers.0"),
    ("Conv", -1, "neck.downsample_layers.1"),
    ("Concat", [-1, 9], ""),
    ("C2f", -1, "neck.bottom_up_layers.1"),
    ("Detect", [15, 18, 21], "bbox_head.head_module"),
]
PARTS = {
    "C2f": {"cv1": "main_conv", "cv2": "final_conv", "m": "blocks"},
    "Bottleneck": {"cv1": "conv1", "cv2": "conv2"},
    "SPPF": {"cv1": "conv1", "cv2": "conv2", "m": "poolings"},
    "Detect": {"cv2": "reg_preds", "cv3": "cls_preds"},
}
PLAIN_PARTS = {"Conv", "Conv2d", "BatchNorm2d", "SiLU", "MaxPool2d", "Upsample", "Concat", "Sequential", "ModuleList"}
# Depth, width and the last stage's channels before widening, by the channels of the first convolution.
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


class NotYOLOv8(Exception):
    """How a network differs from YOLOv8."""


def import_ultralytics(source: str | Path, target: str | Path) -> ModelInfo:
    checkpoint = read_inertly(source)
    try:
        network = checkpoint.get("ema") or checkpoint["model"]
        weights = renamed_weights(network)
        info = describe(network, weights, checkpoint.get("train_args") or {})
        model = build_model(info.model)
        _check_same_network(network, weights, model)
    except (NotYOLOv8, AttributeError, KeyError, TypeError, ValueError) as error:
        cause = error if isinstance(error, NotYOLOv8) else "it holds no Ultralytics network"
        raise UserError(
            f"{source} is not a YOLOv8 detector of size n, s, m, l or x ({cause}): only those can be imported."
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
            f"{source} is damaged, is no PyTorch checkpoint, or cannot be read without running code: get it again."
        ) from error


def renamed_weights(network: Any) -> dict[str, torch.Tensor]:
    """The network's tensors under mmyolo's names."""
    weights = {}
    for name, module in _named_modules(network):
        for key, tensor in (module._parameters | module._buffers).items():
            if tensor is not None:
                weights[f"{name}.{key}"] = tensor.detach()
    return weights


def describe(network: Any, weights: dict[str, torch.Tensor], train_args: dict[str, Any]) -> ModelInfo:
    stem_width = len(weights["backbone.stem.conv.weight"])
    if stem_width not in SIZES:
        raise NotYOLOv8(f"its first layer has {stem_width} channels")
    depth, width, last_channels = SIZES[stem_width]
    names = [str(network.names[index]) for index in range(len(network.names))]
    classes = tuple(map(canonical_name, names))
    if len(set(classes)) < len(classes):  # two spellings of one class are still two outputs
        classes = tuple(names)
    config = Config.fromfile(zoo.find_config("yolov8n"))
    config.merge_from_dict(
        {"classes": classes, "deepen_factor": depth, "widen_factor": width, "last_channels": last_channels}
    )
    sides = train_args.get("imgsz") or DEFAULT_IMG_SIZE
    img_size = max(sides) if isinstance(sides, list | tuple) else sides
    if not 0 < img_size <= MAX_IMG_SIZE:
        raise NotYOLOv8(f"its input size is {img_size}")
    return replace(model_info(config), img_size=math.ceil(img_size))


def _kind(module: Any) -> str:
    return type(module).__name__


def _named_modules(network: Any) -> Iterator[tuple[str, Any]]:
    layers = list(network._modules["model"]._modules.values())
    for index, (layer, (kind, inputs, _)) in enumerate(zip(layers, LAYERS, strict=False)):
        if _kind(layer) != kind:
            raise NotYOLOv8(f"layer {index} is {_kind(layer)}, not {kind}")
        if layer.f != inputs:
            raise NotYOLOv8(f"layer {index} reads {layer.f}, not {inputs}")
    if len(layers) != len(LAYERS):
        raise NotYOLOv8(f"it has {len(layers)} layers, not {len(LAYERS)}")
    for layer, (_, _, name) in zip(layers, LAYERS, strict=True):
        yield from _walk(name, layer)


def _walk(name: str, module: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    if _kind(module) not in PLAIN_PARTS | set(PARTS) or depth > 8:  # a pickle may hold a cycle
        raise NotYOLOv8(f"it has a {_kind(module)} layer")
    yield name, module
    for key, child in module._modules.items():
        if _kind(child) != "DFL":  # a fixed mean over the bins, which mmyolo does not store
            yield from _walk(f"{name}.{PARTS.get(_kind(module), {}).get(key, key)}", child, depth + 1)


def _check_same_network(network: Any, weights: dict[str, torch.Tensor], model: torch.nn.Module) -> None:
    """Compares the tensors' shapes, and the settings that change the result while leaving those alone."""
    expected = model.state_dict()
    for key in sorted(weights.keys() | expected.keys()):
        if key not in weights or key not in expected or weights[key].shape != expected[key].shape:
            raise NotYOLOv8(f"{key} is missing, extra or of another shape")
    for name, module in _named_modules(network):
        kind = _kind(module)
        if kind == "Upsample":
            same = (module.mode, module.scale_factor) == ("nearest", 2)
        elif kind == "Bottleneck":
            same = module.add == model.get_submodule(name).add_identity
        elif kind == "SPPF":
            same = not getattr(module, "add", False)
        else:
            settings = {
                "Conv2d": ("stride", "padding", "dilation"),
                "BatchNorm2d": ("eps",),
                "MaxPool2d": ("kernel_size",),
            }
            same = all(
                getattr(module, key) == getattr(model.get_submodule(name), key) for key in settings.get(kind, ())
            )
        if not same:
            raise NotYOLOv8(f"its {kind} layers have other settings")
