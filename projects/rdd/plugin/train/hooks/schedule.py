"""Learning rate, warm-up, accumulation and the time budget."""

import math
import time
from typing import Any

from mmengine.dist import broadcast_object_list
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import BaseLoop, Runner

from rdd.errors import UserError
from rdd.plugin.train.state import batches_done, history, images_per_batch, say

CURVES = {"linear": lambda done: 1 - done, "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2}
MIN_WARMUP_BATCHES = 100
MAX_WARMUP_SHARE = 0.2


@HOOKS.register_module()
class ScheduleHook(Hook):
    """YOLO's schedule, computed from where the run stands, so that there is nothing to restore on resuming.

    mmyolo's hook warms up for at least 1,000 batches, which can be a whole short run, and its weight decay assumes an
    accumulation that nothing performs.

    Args:
        final_lr_ratio: The rate falls to this share of itself.
        nominal_batch_size: The batch that rate and decay are meant for. Smaller batches accumulate to it. The gradient
            is a sum over images, so where a step has another number of them, the decay is scaled alike.
        max_hours: Shortens the schedule until it ends within this time.
    """

    priority = "VERY_HIGH"

    def __init__(
        self,
        curve: str = "linear",
        final_lr_ratio: float = 0.01,
        warmup_epochs: float = 3,
        warmup_bias_lr: float = 0.1,
        warmup_momentum: float = 0.8,
        nominal_batch_size: int = 64,
        max_hours: float | None = None,
    ) -> None:
        if curve not in CURVES:
            raise UserError(f"The schedule's curve {curve!r} is unknown: use {' or '.join(CURVES)}.")
        self.curve, self.final_lr_ratio, self.nominal_batch_size = CURVES[curve], final_lr_ratio, nominal_batch_size
        self.warmup_epochs, self.warmup_bias_lr, self.warmup_momentum = warmup_epochs, warmup_bias_lr, warmup_momentum
        self.max_hours = max_hours
        self.pending = 0

    def before_run(self, runner: Runner) -> None:
        if isinstance(runner._train_loop, BaseLoop):
            # Taken before a checkpoint overwrites them.
            self.configured = [dict(group) for group in runner.optim_wrapper.optimizer.param_groups]
            self.configured_epochs = runner.max_epochs

    def before_train(self, runner: Runner) -> None:
        self.accumulation = max(1, round(self.nominal_batch_size / images_per_batch(runner)))
        self.started = time.monotonic() - sum(row["seconds"] for row in history(runner))
        self.epoch_started: float | None = None

    def before_train_epoch(self, runner: Runner) -> None:
        if self.max_hours and runner.epoch:
            self.fit_to_budget(runner, self.max_hours)
        self.epoch_started = time.monotonic()
        runner.train_dataloader.sampler.max_epochs = runner.max_epochs

    def fit_to_budget(self, runner: Runner, hours: float) -> None:
        now = time.monotonic()
        last_epoch = history(runner)[-1]["seconds"] if self.epoch_started is None else now - self.epoch_started
        fitting = [runner.epoch + max(1, int((hours * 3600 - (now - self.started)) / last_epoch))]
        broadcast_object_list(fitting)
        epochs = min(fitting[0], self.configured_epochs)
        if epochs != runner.max_epochs:
            if runner.max_epochs == self.configured_epochs:
                say(runner, f"About {epochs} epochs fit into {hours:g} hours; the schedule follows.")
            runner.train_loop._max_epochs = epochs
            runner.train_loop._max_iters = epochs * len(runner.train_dataloader)

    def is_out_of_time(self) -> bool:
        return self.max_hours is not None and time.monotonic() - self.started > self.max_hours * 3600

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        batches = len(runner.train_dataloader)
        warmup = min(max(self.warmup_epochs * batches, MIN_WARMUP_BATCHES), MAX_WARMUP_SHARE * runner.max_iters)
        warmth = min(1.0, (runner.iter + 1) / warmup) if self.warmup_epochs else 1.0
        ratio = self.final_lr_ratio + (1 - self.final_lr_ratio) * self.curve(runner.epoch / runner.max_epochs)
        step_size = self.accumulation * images_per_batch(runner) / self.nominal_batch_size
        for group, configured in zip(runner.optim_wrapper.optimizer.param_groups, self.configured, strict=True):
            # Adam's steps do not shrink with the gradient, so a high start would throw its biases off.
            start = self.warmup_bias_lr if group.get("is_bias") and "momentum" in group else 0.0
            group["lr"] = start + (configured["lr"] * ratio - start) * warmth
            group["weight_decay"] = configured.get("weight_decay", 0.0) * step_size
            if configured.get("momentum"):
                group["momentum"] = self.warmup_momentum + (configured["momentum"] - self.warmup_momentum) * warmth

        self.pending += 1
        # An epoch ends on a step, so that its checkpoint leaves no gradient behind.
        steps = self.pending >= round(1 + (self.accumulation - 1) * warmth) or batches_done(runner) + 1 == batches
        runner.optim_wrapper.steps_now = steps
        if steps:
            self.pending = 0
