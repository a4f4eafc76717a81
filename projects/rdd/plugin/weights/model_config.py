"""The model config that is stored with weights. It may only describe a network, never import or download."""

import inspect
import re
from collections.abc import Callable
from copy import deepcopy
from typing import Any

import mmdet.registry
import mmengine.registry
import mmyolo.registry

from rdd.errors import UserError
from rdd.plugin.compat.config_links import Keys, replaced, walk
from rdd.plugin.models.overrides import is_known, known_base, own_methods

ROI_LAYERS = ("RoIAlign", "RoIPool")
FPG_TRANSITIONS = ("conv", "interpolation_conv", "last_conv")
TUPLES = (("order",), ("basesize_ratio_range",))
SOURCES = ("custom_imports", "init_cfg", "pretrained")
TRAINING_METHODS = ("loss", "loss_by_feat", "loss_by_feat_single", "get_targets", "mean_losses", "init_weights")
SCOPES = {"mmyolo": mmyolo.registry, "mmdet": mmdet.registry, "mmengine": mmengine.registry}
# mmdet also registers language models, trackers and detectors with a teacher, whose constructors fetch and read files.
MMDET_PARTS = re.compile(
    r"mmdet\.models\.(backbones|necks|layers|losses|task_modules|data_preprocessors|dense_heads|roi_heads(?!.*detic)"
    r"|detectors\.(?!kd_one_stage|lad|glip|grounding_dino|semi_base|soft_teacher|d2_wrapper))"
)
# Settings that do not change what a model's weights compute.
NOT_STRUCTURE = re.compile(
    r"loss_.*|(train|test)_cfg|use_syncbn|frozen_(stages|detector)|norm_eval|requires_grad|(loss|box)_weight|min_matched_share|classes"
)


def without(node: Any, is_dropped: Callable[[str], Any]) -> Any:
    if isinstance(node, dict):
        return {key: without(value, is_dropped) for key, value in node.items() if not is_dropped(key)}
    return [without(value, is_dropped) for value in node] if isinstance(node, list | tuple) else node


def without_sources(model: dict[str, Any]) -> dict[str, Any]:
    """A plain copy of a model config that imports and downloads nothing."""
    return without(model, SOURCES.__contains__)


def with_tuples(model: dict[str, Any]) -> dict[str, Any]:
    """Restores the tuples that JSON turned into lists, where a layer needs them."""
    return replaced(
        model, lambda keys, value: tuple(value) if keys[-1:] in TUPLES and isinstance(value, list) else value
    )


def without_defaults(part: Any) -> Any:
    """Drops settings that equal the constructor's defaults, so that two configs can be compared."""
    if not isinstance(part, dict) or not (built := component(part.get("type"))):
        return part
    defaults = {name: each.default for name, each in inspect.signature(built).parameters.items()}
    defaults = without(defaults, NOT_STRUCTURE.fullmatch)
    return {key: value for key, value in part.items() if key not in defaults or value != defaults[key]}


def component(name: Any) -> Any:
    """The registered class of this name. The registries' own `get` is avoided: it imports any dotted name."""
    key = str(name).rpartition(".")[2]
    return next(filter(None, (registries.MODELS.module_dict.get(key) for registries in SCOPES.values())), None)


def for_prediction(model: dict[str, Any]) -> dict[str, Any]:
    """Stores a user's head that changes only the loss as its parent class, so that prediction needs no import."""
    head = component((model.get("bbox_head") or {}).get("type"))
    if not isinstance(head, type) or is_known(head) or "__init__" in own_methods(head):
        return model
    parent = known_base(head)
    changed = {name for name in own_methods(head) if hasattr(parent, name)}
    has_own_values = any(
        not callable(value) and hasattr(parent, name) and name[0] != "_" for name, value in vars(head).items()
    )
    if has_own_values or changed - set(TRAINING_METHODS) or component(parent.__name__) is not parent:
        return model
    return model | {"bbox_head": model["bbox_head"] | {"type": parent.__name__}}


def without_absent_training_parts(node: Any) -> tuple[Any, set[str]]:
    """Replaces unknown losses, assigners and batch augmentations. Returns the config and the replaced keys."""
    absent = set()

    def change(keys: Keys, value: Any) -> Any:
        key = str(keys[-1]) if keys else ""
        if not re.fullmatch(r"loss_.*|(initial_|o2m_)?assigner|sampler|batch_augments", key) or all(
            is_component(each) for inner, each in walk(value) if inner[-1:] == ("type",)
        ):
            return value
        absent.add(key)
        if key.startswith("loss_"):  # mmdet's heads take their number of outputs from this setting
            return {"type": "mmdet.CrossEntropyLoss", "use_sigmoid": value.get("use_sigmoid", False)}
        return None

    model = replaced(deepcopy(node), change)
    return model | ({"train_cfg": None} if any(key.endswith(("assigner", "sampler")) for key in absent) else {}), absent


def changed_parts(first: dict[str, Any], second: dict[str, Any]) -> list[str]:
    """The parts that compute something else in two model configs, even where every tensor fits."""
    first, second = (without(without_sources(model), NOT_STRUCTURE.fullmatch) for model in (first, second))
    first, second = ({name: without_defaults(part) for name, part in model.items()} for model in (first, second))
    return [part for part in first | second if first.get(part) != second.get(part)]


def head_class(model: dict[str, Any]) -> Any:
    return mmengine.registry.MODELS.module_dict.get((model.get("bbox_head") or {}).get("type"))


def is_component(name: Any) -> bool:
    """Whether this is a registered component that a model file may name."""
    scope, _, key = str(name).rpartition(".")
    if not isinstance(name, str) or scope not in ("", *SCOPES):
        return False
    modules = [
        found.__module__
        for registries in SCOPES.values()
        for registry in (registries.MODELS, registries.TASK_UTILS)
        if (found := registry.module_dict.get(key))
    ]
    return bool(modules) and all(MMDET_PARTS.match(module) or not module.startswith("mmdet.") for module in modules)


def is_looked_up_elsewhere(keys: Keys, name: Any) -> bool:
    """Whether a type is not in the registries by design: NMS, RoI pooling and FPG's transitions have own tables."""
    owner = str(keys[-2]) if len(keys) > 1 else ""
    return owner in ("nms", "dqs_cfg") or name in ROI_LAYERS or (owner.endswith("_trans") and name in FPG_TRANSITIONS)


def check_model_config(model: dict[str, Any], source: object) -> None:
    for keys, value in walk(model):
        key = keys[-1] if keys else None
        if key in SOURCES or (key == "_scope_" and value not in SCOPES):
            raise UserError(f"{source} sets `{key}`, which a model file may not: write it again with `rdd train`.")
        # mmcv passes this type to eval.
        if key in ("nms", "dqs_cfg") and not (isinstance(value, dict) and value.get("type") == "nms"):
            raise UserError(f"{source} asks for the suppression {value!r}: a model file may only use 'nms'.")
        if key == "type" and not is_looked_up_elsewhere(keys, value) and not is_component(value):
            raise UserError(
                f"{source} needs {value!r}, which is not a registered component: pass --import MODULE if it is yours."
            )
