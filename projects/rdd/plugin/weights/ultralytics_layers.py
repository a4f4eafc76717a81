"""Identifies the Ultralytics network in a pickle, and maps its layers to our names."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import torch
from torch import nn


class Layer(NamedTuple):
    kind: str  # Ultralytics' class
    name: str = ""  # our name for it
    reads: int | list[int] = -1  # -1 is the layer before


def _backbone(*stages: str) -> list[Layer]:
    layers = [
        Layer(kind, f"backbone.stage{number}.{index}")
        for number, stage in enumerate(stages, 1)
        for index, kind in enumerate(stage.split())
    ]
    return [Layer("Conv", "backbone.stem"), *layers]


def _network(backbone: list[Layer], neck: str, head: str, head_name: str) -> list[Layer]:
    """A family's layers. All three have the same paths. `neck` lists its blocks and downsamplers in running order."""
    top, kinds = len(backbone) - 1, neck.split()
    layers = list(backbone)
    for index, lateral in enumerate((6, 4)):
        layers += [Layer("Upsample"), Layer("Concat", reads=[-1, lateral])]
        layers.append(Layer(kinds.pop(0), f"neck.top_down_layers.{index}"))
    for index, lateral in enumerate((top + 3, top)):
        layers += [Layer(kinds.pop(0), f"neck.downsample_layers.{index}"), Layer("Concat", reads=[-1, lateral])]
        layers.append(Layer(kinds.pop(0), f"neck.bottom_up_layers.{index}"))
    return [*layers, Layer(head, head_name, [top + 6, top + 9, top + 12])]


GELAN = "RepNCSPELAN4"
# By the zoo's name for the family's config.
FAMILIES = {
    "yolov8n": _network(
        _backbone("Conv C2f", "Conv C2f", "Conv C2f", "Conv C2f SPPF"),
        "C2f C2f Conv C2f Conv C2f",
        "Detect",
        "bbox_head.head_module",
    ),
    "yolov9c": _network(
        _backbone(f"Conv {GELAN}", f"ADown {GELAN}", f"ADown {GELAN}", f"ADown {GELAN} SPPELAN"),
        f"{GELAN} {GELAN} ADown {GELAN} ADown {GELAN}",
        "Detect",
        "bbox_head.head_module",
    ),
    "yolov10l": _network(
        _backbone("Conv C2f", "Conv C2f", "SCDown C2f", "SCDown C2fCIB SPPF PSA"),
        "C2fCIB C2f Conv C2fCIB SCDown C2fCIB",
        "v10Detect",
        "bbox_head",
    ),
}
TWO_CONVOLUTIONS = {"cv1": "conv1", "cv2": "conv2"}
SPLIT_AND_JOIN = {"cv1": "main_conv", "cv2": "final_conv", "m": "blocks"}
PARTS = {
    "C2f": SPLIT_AND_JOIN,
    "Bottleneck": TWO_CONVOLUTIONS,
    "SPPF": TWO_CONVOLUTIONS | {"m": "poolings"},
    "Detect": {"cv2": "reg_preds", "cv3": "cls_preds"},
    GELAN: {"cv1": "main_conv", "cv2": "first", "cv3": "second", "cv4": "final_conv"},
    "RepCSP": {"cv1": "main_conv", "cv2": "short_conv", "cv3": "final_conv", "m": "blocks"},
    "RepBottleneck": TWO_CONVOLUTIONS,
    "RepConv": {"conv1": "rbr_dense", "conv2": "rbr_1x1"},
    "ADown": {"cv1": "strided_conv", "cv2": "pooled_conv"},
    "SPPELAN": {"cv1": "conv1", "cv2": "poolings", "cv3": "poolings", "cv4": "poolings", "cv5": "conv2"},
    "SCDown": {"cv1": "0", "cv2": "1"},
    "C2fCIB": SPLIT_AND_JOIN,
    "CIB": {"cv1": "layers"},
    "PSA": {"cv1": "main_conv", "cv2": "final_conv", "attn": "attention", "ffn": "feed_forward"},
    "Attention": {"pe": "position", "proj": "output"},
    "v10Detect": {
        "cv2": "one_to_many.head_module.reg_preds",
        "cv3": "one_to_many.head_module.cls_preds",
        "one2one_cv2": "head_module.reg_preds",
        "one2one_cv3": "head_module.cls_preds",
    },
}
PLAIN_PARTS = {"Conv", "Conv2d", "BatchNorm2d", "SiLU", "Identity", "MaxPool2d", "Upsample", "Concat"}
CONTAINERS = {"Sequential", "ModuleList"}
SETTINGS = {"Conv2d": ("stride", "padding", "dilation"), "BatchNorm2d": ("eps",), "MaxPool2d": ("kernel_size",)}
MAX_DEPTH = 10  # a pickle may hold a cycle


class OtherNetwork(Exception):
    """Says how a network differs from the nearest one that can be imported."""


def family_of(network: Any) -> str:
    differences = []
    for family, expected in FAMILIES.items():
        if not (difference := next(_differences(_layers(network), expected), None)):
            return family
        differences.append(difference)
    raise OtherNetwork(max(differences, key=lambda each: each[0])[1])


def renamed_weights(network: Any) -> dict[str, torch.Tensor]:
    """The network's tensors under our names."""
    return {
        f"{name}.{key}": tensor.detach()
        for name, module in _named_modules(network)
        for key, tensor in (module._parameters | module._buffers).items()
        if tensor is not None
    }


def check_same_network(network: Any, weights: dict[str, torch.Tensor], model: nn.Module) -> None:
    """Compares the tensors' shapes, and the settings that change the result without changing a shape."""
    expected = model.state_dict()
    for key in sorted(weights.keys() | expected.keys()):
        if key not in weights or key not in expected or weights[key].shape != expected[key].shape:
            raise OtherNetwork(f"{key} is missing, extra or of another shape")
    for name, module in _named_modules(network):
        if not _has_our_settings(module, model, name):
            raise OtherNetwork(f"its {_kind(module)} layers have other settings")


def _has_our_settings(module: Any, model: nn.Module, name: str) -> bool:
    match kind := _kind(module):
        case "Upsample":
            return (module.mode, module.scale_factor) == ("nearest", 2)
        case "Conv" | "RepConv":
            is_activated = kind == "RepConv" or model.get_submodule(name).with_activation
            return _kind(module._modules["act"]) == ("SiLU" if is_activated else "Identity")
        case "Bottleneck" | "RepBottleneck":
            return module.add == model.get_submodule(name).add_identity
        case "CIB":
            return module.add
        case "SPPF":
            return not getattr(module, "add", False)
        case "Attention":
            return module.num_heads == model.get_submodule(name).heads
    return all(getattr(module, key) == getattr(model.get_submodule(name), key) for key in SETTINGS.get(kind, ()))


def _kind(module: Any) -> str:
    return type(module).__name__


def _layers(network: Any) -> list[Any]:
    return list(network._modules["model"]._modules.values())


def _differences(layers: list[Any], expected: list[Layer]) -> Iterator[tuple[int, str]]:
    for index, (layer, wanted) in enumerate(zip_longest(layers, expected)):
        if layer is None or wanted is None:
            yield index, f"it has {len(layers)} layers, not {len(expected)}"
        elif _kind(layer) != wanted.kind:
            yield index, f"layer {index} is {_kind(layer)}, not {wanted.kind}"
        elif layer.f != wanted.reads:
            yield index, f"layer {index} reads {layer.f}, not {wanted.reads}"


def _named_modules(network: Any) -> Iterator[tuple[str, Any]]:
    for layer, expected in zip(_layers(network), FAMILIES[family_of(network)], strict=True):
        yield from _walk(expected.name, layer)


def _walk(name: str, module: Any, depth: int = 0) -> Iterator[tuple[str, Any]]:
    if _kind(module) not in {*PLAIN_PARTS, *CONTAINERS, *PARTS} or depth > MAX_DEPTH:
        raise OtherNetwork(f"it has a {_kind(module)} layer")
    yield name, module
    for key, child in module._modules.items():
        if _kind(child) != "DFL":  # a fixed mean over the bins, which mmyolo does not store
            yield from _walk(f"{name}.{PARTS.get(_kind(module), {}).get(key, key)}", child, depth + 1)
