"""The model config that travels with weights: it may describe a network, and nothing else."""

from typing import Any

import mmdet.registry
import mmengine.registry
import mmyolo.registry

from rdd.errors import UserError
from rdd.plugin.compat.config_links import walk

SOURCES = ("custom_imports", "init_cfg", "pretrained", "_scope_")
# mmdet also registers wrappers of language models and trackers, whose constructors fetch and read files.
MMDET_PARTS = ("backbones", "necks", "layers", "losses", "task_modules", "data_preprocessors")
SCOPES = {"mmyolo": mmyolo.registry, "mmdet": mmdet.registry, "mmengine": mmengine.registry}


def without_sources(node: Any) -> Any:
    """A plain copy of a model config that imports and downloads nothing."""
    if isinstance(node, dict):
        return {key: without_sources(value) for key, value in node.items() if key not in SOURCES}
    return [without_sources(value) for value in node] if isinstance(node, list | tuple) else node


def is_component(name: Any) -> bool:
    """Looks in the registries' tables; their own `get` imports whatever a dotted name points to."""
    scope, _, key = str(name).rpartition(".")
    if not isinstance(name, str) or scope not in ("", *SCOPES):
        return False
    for registries in (SCOPES[scope or "mmyolo"], mmengine.registry):
        for registry in (registries.MODELS, registries.TASK_UTILS):
            if component := registry.module_dict.get(key):
                package, *path = component.__module__.split(".")
                return package != "mmdet" or path[1] in MMDET_PARTS
    return False


def check_model_config(model: dict[str, Any], source: object) -> None:
    for keys, value in walk(model):
        key = keys[-1] if keys else None
        if key in SOURCES:
            raise UserError(f"{source} sets `{key}`, which a model file may not: write it again with `rdd train`.")
        # mmcv passes this type to eval.
        if key == "nms" and not (isinstance(value, dict) and value.get("type") == "nms"):
            raise UserError(f"{source} asks for the suppression {value!r}: a model file may only use 'nms'.")
        if key == "type" and keys[-2:-1] != ("nms",) and not is_component(value):
            raise UserError(
                f"{source} needs {value!r}, not a registered component: pass --import MODULE if it is yours."
            )
