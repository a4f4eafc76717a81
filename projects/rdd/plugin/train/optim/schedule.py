"""Learning rate, warm-up and accumulation."""

import math
from collections.abc import Collection
from typing import Any, NamedTuple

from rdd.errors import UserError

CURVES = {"linear": lambda done: 1 - done, "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2}
MIN_WARMUP_BATCHES = 100
MAX_WARMUP_SHARE = 0.2


class Position(NamedTuple):
    """A run's progress. `batch` counts from the start of the run."""

    batch: int
    batches_per_epoch: int
    max_epochs: int

    @property
    def ends_epoch(self) -> bool:
        return (self.batch + 1) % self.batches_per_epoch == 0


class Schedule:
    """YOLO's schedule, computed from the run's progress, so that there is nothing to restore on resuming.

    mmyolo's hook warms up for at least 1,000 batches, which can be a whole short run, and its weight decay assumes an
    accumulation that nothing performs.

    Args:
        groups: The optimiser's parameter groups, as configured.
        images: The batch size, summed over all processes.
        sums_images: Whether the loss is a sum over images. The decay is then scaled to the images of a step.
        accumulation: Batches in a step. By default, as many as come nearest to `nominal_batch_size`.
        scheduled: What a `param_scheduler` sets (`lr`, `momentum`, `weight_decay`); this schedule leaves those alone.
        final_lr_ratio: The rate falls to this share of itself.
        nominal_batch_size: The batch that rate and decay are meant for.
    """

    def __init__(
        self,
        groups: list[dict[str, Any]],
        images: int,
        sums_images: bool = True,
        accumulation: int | None = None,
        scheduled: Collection[str] = (),
        *,
        curve: str = "linear",
        final_lr_ratio: float = 0.01,
        warmup_epochs: float = 3,
        warmup_bias_lr: float = 0.1,
        warmup_momentum: float = 0.8,
        nominal_batch_size: int = 64,
    ) -> None:
        if curve not in CURVES:
            raise UserError(f"The schedule's curve {curve!r} is unknown: use {' or '.join(CURVES)}.")
        self.configured, self.scheduled = [dict(group) for group in groups], scheduled
        self.curve, self.final_lr_ratio = CURVES[curve], final_lr_ratio
        self.warmup_epochs, self.warmup_bias_lr, self.warmup_momentum = warmup_epochs, warmup_bias_lr, warmup_momentum
        self.full_accumulation = accumulation or max(1, round(nominal_batch_size / images))
        # A mean loss is divided by the number of batches in a step, so that number must stay constant.
        self.ramps_accumulation = sums_images and not accumulation
        self.loss_scale = 1.0 if sums_images else 1 / self.full_accumulation
        self.decay_scale = self.full_accumulation * images / nominal_batch_size if sums_images else 1.0

    def warmup_progress(self, at: Position) -> float:
        wanted = max(self.warmup_epochs * at.batches_per_epoch, MIN_WARMUP_BATCHES)
        length = min(wanted, MAX_WARMUP_SHARE * at.max_epochs * at.batches_per_epoch)
        return min(1.0, (at.batch + 1) / length) if self.warmup_epochs else 1.0

    def accumulation(self, at: Position) -> int:
        return round(1 + (self.full_accumulation - 1) * (self.warmup_progress(at) if self.ramps_accumulation else 1))

    def set_rates(self, groups: list[dict[str, Any]], at: Position) -> None:
        warm = self.warmup_progress(at)
        done = at.batch // at.batches_per_epoch / at.max_epochs
        ratio = self.final_lr_ratio + (1 - self.final_lr_ratio) * self.curve(done)
        for group, configured in zip(groups, self.configured, strict=True):
            # Adam's steps do not shrink with the gradient, so a high start would throw its biases off.
            is_raised = group.get("is_bias") and "momentum" in group and configured["lr"] > 0
            start = self.warmup_bias_lr if is_raised else 0.0
            rates = {
                "lr": start + (configured["lr"] * ratio - start) * warm,
                "weight_decay": configured.get("weight_decay", 0.0) * self.decay_scale,
            }
            if configured.get("momentum"):
                rates["momentum"] = self.warmup_momentum + (configured["momentum"] - self.warmup_momentum) * warm
            group.update({name: value for name, value in rates.items() if name not in self.scheduled})
