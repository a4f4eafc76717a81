"""The optimiser, and its parameter groups."""

import math
from typing import Any

import torch
from mmengine.optim import DefaultOptimWrapperConstructor, OptimWrapper
from mmengine.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS, OPTIMIZERS
from torch import nn

from rdd.errors import UserError, did_you_mean

ADAMS = ("Adam", "AdamW", "RDDMuon")
PARAMWISE_KEYS = (
    *("backbone_lr_mult", "custom_keys", "optional_keys", "bypass_duplicate", "bias_lr_mult", "dcn_offset_lr_mult"),
    *("bias_decay_mult", "norm_decay_mult", "dwconv_decay_mult", "flat_decay_mult"),
)


def with_decays_marked(settings: dict[str, Any]) -> dict[str, Any]:
    """Sets every decay multiplier to NaN, which marks each parameter that a multiplier applies to."""
    return {
        key: with_decays_marked(value) if isinstance(value, dict) else math.nan if "decay" in key else value
        for key, value in settings.items()
    }


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class RDDOptimizerConstructor(DefaultOptimWrapperConstructor):
    """mmengine's `paramwise_cfg`, in a few groups instead of one a parameter, so that a step is a few kernels.

    Only filters decay, unless a multiplier says otherwise. `backbone_lr_mult` scales the backbone's rate. Each of the
    `custom_keys` must be in some parameter's name, unless `optional_keys` lists it.
    """

    paramwise_cfg: dict[str, Any]

    def __call__(self, model: nn.Module) -> OptimWrapper:
        model = getattr(model, "module", model)
        self.check_names([name for name, _ in model.named_parameters()])
        options = dict(self.optimizer_cfg)
        if options["type"] in ("SGD", *ADAMS) and not {"fused", "foreach"} & set(options):
            options["fused"] = True  # only a fused step can be skipped without a read-back
        if options["type"] in ADAMS:
            # Inherited from the SGD recipe by a child that changes only the type.
            options = {key: value for key, value in options.items() if key not in ("momentum", "nesterov")}
        optimizer = OPTIMIZERS.build(dict(options, params=self.groups(model)))
        return OPTIM_WRAPPERS.build(self.optim_wrapper_cfg, default_args={"optimizer": optimizer})

    def check_names(self, names: list[str]) -> None:
        for key in self.paramwise_cfg:
            if key not in PARAMWISE_KEYS:
                raise UserError(f"paramwise_cfg has `{key}`, which nothing reads.{did_you_mean(key, PARAMWISE_KEYS)}")
        for key in self.paramwise_cfg.get("custom_keys", {}):
            if key not in self.paramwise_cfg.get("optional_keys", ()) and not any(key in name for name in names):
                hint = did_you_mean(key, {part for name in names for part in name.split(".")})
                raise UserError(f"paramwise_cfg.custom_keys has `{key}`, which is in no parameter's name.{hint}")

    def upstream_settings(self, model: nn.Module, paramwise_cfg: dict[str, Any]) -> dict[torch.Tensor, dict[str, Any]]:
        groups: list[dict[str, Any]] = []
        if set(paramwise_cfg) - {"backbone_lr_mult"}:
            wrapper_cfg = {"optimizer": self.optimizer_cfg}
            DefaultOptimWrapperConstructor(wrapper_cfg, paramwise_cfg).add_params(groups, model)
        return {group.pop("params")[0]: group for group in groups}

    def groups(self, model: nn.Module) -> list[dict[str, Any]]:
        given = self.upstream_settings(model, self.paramwise_cfg)
        marked = self.upstream_settings(model, with_decays_marked(self.paramwise_cfg))
        # Around timm's body, a backbone has new layers, which learn at the full rate.
        is_timm = hasattr(getattr(model, "backbone", None), "body")
        slowed = "backbone.body." if is_timm else "backbone." if "backbone_lr_mult" in self.paramwise_cfg else ()
        groups: dict[tuple[Any, ...], dict[str, Any]] = {}
        for name, parameter in model.named_parameters():
            if not parameter.requires_grad:
                continue
            is_filter, is_bias = parameter.ndim > 1 and name.endswith("weight"), name.endswith("bias")
            in_backbone = name.startswith(slowed)
            settings = {"lr": self.base_lr, "weight_decay": self.base_wd or 0.0} | given.get(parameter, {})
            settings["lr"] *= self.paramwise_cfg.get("backbone_lr_mult", 1.0) if in_backbone else 1
            if not is_filter and not math.isnan(marked.get(parameter, {}).get("weight_decay", 0.0)):
                settings["weight_decay"] = 0.0
            # Checkpoints hold the groups in this order.
            key = (is_filter, is_bias, in_backbone, repr(settings))
            groups.setdefault(key, {"params": [], "is_bias": is_bias, **settings})["params"].append(parameter)
        return [groups[key] for key in sorted(groups)]
