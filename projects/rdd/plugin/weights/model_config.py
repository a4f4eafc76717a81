"""The model config that travels with weights: it may describe a network, and nothing else."""

import re
from collections.abc import Callable
from typing import Any

import mmdet.registry
import mmengine.registry
import mmyolo.registry

from rdd.errors import UserError
from rdd.plugin.compat.config_links import walk

SOURCES = ("custom_imports", "init_cfg", "pretrained")
SCOPES = {"mmyolo": mmyolo.registry, "mmdet": mmdet.registry, "mmengine": mmengine.registry}
# mmdet also registers language models, trackers and detectors with a teacher, whose constructors fetch and read files.
MMDET_PARTS = re.compile(
    r"mmdet\.models\.(backbones|necks|layers|losses|task_modules|data_preprocessors|dense_heads|roi_heads(?!.*detic)"
    r"|detectors\.(single_stage|two_stage|retinanet|fcos|rtmdet|faster_rcnn|cascade_rcnn|atss|gfl|tood|vfnet|yolox)$)"
)
# Settings that leave the meaning of a model's weights alone.
NOT_STRUCTURE = re.compile(
    r"loss_.*|(train|test)_cfg|use_syncbn|frozen_(stages|detector)|norm_eval|(loss|box)_weight|min_matched_share|classes"
)


def without(node: Any, is_dropped: Callable[[str], Any]) -> Any:
    if isinstance(node, dict):
        return {key: without(value, is_dropped) for key, value in node.items() if not is_dropped(key)}
    return [without(value, is_dropped) for value in node] if isinstance(node, list | tuple) else node


def without_sources(model: dict[str, Any]) -> dict[str, Any]:
    """A plain copy of a model config that imports and downloads nothing."""
    return without(model, SOURCES.__contains__)


def changed_parts(first: dict[str, Any], second: dict[str, Any]) -> list[str]:
    """The parts that compute something else in two model configs, even where every tensor fits."""
    first, second = (without(without_sources(model), NOT_STRUCTURE.fullmatch) for model in (first, second))
    return [part for part in first | second if first.get(part) != second.get(part)]


def head_class(model: dict[str, Any]) -> Any:
    return mmengine.registry.MODELS.module_dict.get((model.get("bbox_head") or {}).get("type"))


def is_component(name: Any) -> bool:
    """Looks in the registries' tables; their own `get` imports whatever a dotted name points to."""
    scope, _, key = str(name).rpartition(".")
    if not isinstance(name, str) or scope not in ("", *SCOPES):
        return False
    modules = [
        component.__module__
        for registries in SCOPES.values()
        for registry in (registries.MODELS, registries.TASK_UTILS)
        if (component := registry.module_dict.get(key))
    ]
    return bool(modules) and all(MMDET_PARTS.match(module) or not module.startswith("mmdet.") for module in modules)


def check_model_config(model: dict[str, Any], source: object) -> None:
    for keys, value in walk(model):
        key = keys[-1] if keys else None
        if key in SOURCES or (key == "_scope_" and value not in SCOPES):
            raise UserError(f"{source} sets `{key}`, which a model file may not: write it again with `rdd train`.")
        # mmcv passes this type to eval.
        if key == "nms" and not (isinstance(value, dict) and value.get("type") == "nms"):
            raise UserError(f"{source} asks for the suppression {value!r}: a model file may only use 'nms'.")
        if key == "type" and keys[-2:-1] != ("nms",) and value != "RoIAlign" and not is_component(value):
            raise UserError(
                f"{source} needs {value!r}, not a registered component: pass --import MODULE if it is yours."
            )
