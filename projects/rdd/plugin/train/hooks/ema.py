"""The moving average of the weights, which is what gets validated and saved."""

import math
from typing import Any

import torch
from mmengine.dist import broadcast
from mmengine.hooks import EMAHook
from mmengine.registry import HOOKS, MODELS
from mmengine.runner import Runner
from mmyolo.models.layers import ExpMomentumEMA
from torch import nn


@MODELS.register_module()
class FusedEMA(ExpMomentumEMA):
    """mmyolo's average, in one call for all tensors instead of a device round trip for each."""

    def update_parameters(self, model: nn.Module) -> None:
        steps = int(self.steps)
        share = (1 - self.momentum) * math.exp(-(1 + steps) / self.gamma) + self.momentum if steps else 1.0
        names = [name for name, tensor in self.avg_parameters.items() if tensor.is_floating_point()]
        averages = [self.avg_parameters[name].data for name in names]
        torch._foreach_lerp_(averages, [self.src_parameters[name].data for name in names], share)
        self.steps.add_(1)


@HOOKS.register_module()
class RDDEMAHook(EMAHook):
    """Averages once per optimiser step, not per accumulated batch."""

    priority = "ABOVE_NORMAL"

    def __init__(self, momentum: float = 1e-4, gamma: int = 2000) -> None:
        super().__init__(ema_type="FusedEMA", momentum=momentum, gamma=gamma, update_buffers=True)

    def before_run(self, runner: Runner) -> None:
        # Testing after training must not replace the average with a copy of the raw weights.
        if not hasattr(self, "ema_model"):
            super().before_run(runner)

    def after_train_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        if getattr(runner.optim_wrapper, "steps_now", True):
            super().after_train_iter(runner, *args, **kwargs)

    def before_val_epoch(self, runner: Runner) -> None:
        # Each process has its own BatchNorm statistics; all must score the ones that get saved.
        for buffer in self.ema_model.module.buffers():
            broadcast(buffer)
        super().before_val_epoch(runner)
