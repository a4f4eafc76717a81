"""The optimiser's parameter groups, and a step with mixed precision and accumulation."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.optim import OptimWrapper
from mmengine.registry import OPTIM_WRAPPER_CONSTRUCTORS, OPTIM_WRAPPERS, OPTIMIZERS
from torch import nn

from rdd.errors import UserError
from rdd.plugin.train.hardware import autocast, compute_dtype

NOT_FINITE = "is not finite: lower optim_wrapper.optimizer.lr, or set precision=fp32, with --cfg-options."


@OPTIM_WRAPPER_CONSTRUCTORS.register_module()
class RDDOptimizerConstructor:
    """Groups every parameter by its shape, where mmyolo's misses those not named `weight` or `bias`.

    Only filters decay. `paramwise_cfg.backbone_lr_mult` lowers the rate of a timm backbone.
    """

    def __init__(self, optim_wrapper_cfg: dict[str, Any], paramwise_cfg: dict[str, Any] | None = None) -> None:
        self.wrapper_cfg = dict(optim_wrapper_cfg)
        self.optimizer_cfg = dict(self.wrapper_cfg.pop("optimizer"))
        self.backbone_lr_mult = (paramwise_cfg or {}).get("backbone_lr_mult", 1.0)

    def __call__(self, model: nn.Module) -> OptimWrapper:
        groups: dict[tuple[bool, bool, bool], list[nn.Parameter]] = {}
        for name, parameter in model.named_parameters():
            if parameter.requires_grad:
                decays = parameter.ndim > 1 and name.endswith("weight")
                groups.setdefault((decays, name.endswith("bias"), "backbone.body." in name), []).append(parameter)
        options = self.optimizer_cfg
        params = [
            {
                "params": parameters,
                "is_bias": is_bias,
                "lr": options["lr"] * (self.backbone_lr_mult if in_backbone else 1),
                "weight_decay": options.get("weight_decay", 0.0) * decays,
            }
            for (decays, is_bias, in_backbone), parameters in sorted(groups.items())
        ]
        if options["type"] in ("SGD", "Adam", "AdamW") and not {"fused", "foreach"} & set(options):
            options = options | {"fused" if get_device() == "cuda" else "foreach": True}
        if options["type"] in ("Adam", "AdamW", "RDDMuon"):
            # Inherited from the SGD recipe by a child that changes only the type.
            options = {key: value for key, value in options.items() if key not in ("momentum", "nesterov")}
        optimizer = OPTIMIZERS.build(dict(options, params=params))
        return OPTIM_WRAPPERS.build(self.wrapper_cfg, default_args={"optimizer": optimizer})


@OPTIM_WRAPPERS.register_module()
class RDDOptimWrapper(OptimWrapper):
    """Mixed precision on a CPU too, and gradients summed until the schedule sets `steps_now`.

    YOLO's loss is a sum over the images of all processes, so accumulated batches add up and are not averaged.
    """

    def __init__(self, optimizer: torch.optim.Optimizer, precision: str = "auto", clip_grad: Any = None) -> None:
        super().__init__(optimizer, clip_grad=clip_grad)
        self.dtype = compute_dtype(precision)
        self.scaler = torch.amp.GradScaler(get_device(), enabled=self.dtype == torch.float16)
        self.steps_now = True

    @contextmanager
    def optim_context(self, model: nn.Module) -> Iterator[None]:
        with ExitStack() as stack:
            if not self.steps_now and hasattr(model, "no_sync"):
                stack.enter_context(model.no_sync())
            stack.enter_context(autocast(self.dtype))
            yield

    def update_params(self, loss: torch.Tensor, *args: Any, **kwargs: Any) -> None:
        self.scaler.scale(loss).backward()
        if not loss.isfinite():
            raise UserError(f"The loss {NOT_FINITE}")
        if not self.steps_now:
            return
        self.scaler.unscale_(self.optimizer)
        if self.clip_grad_kwargs:
            parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
            norm = self.clip_func(parameters, **self.clip_grad_kwargs)
            # In fp16 an overflow is routine: the scaler skips the step.
            if norm is not None and not self.scaler.is_enabled() and not norm.isfinite():
                raise UserError(f"The gradient {NOT_FINITE}")
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.optimizer.zero_grad()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"loss_scaler": self.scaler.state_dict()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if scaler := state_dict.pop("loss_scaler", None):
            self.scaler.load_state_dict(scaler)
        super().load_state_dict(state_dict)
