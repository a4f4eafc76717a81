"""One training step. It reads nothing back from the device, so that the host can run ahead of it."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.optim import OptimWrapper
from torch import nn

from rdd.inference.runtimes.graph import GraphedCall
from rdd.plugin.hardware import autocast
from rdd.plugin.models.stock import loss_arguments, trait
from rdd.plugin.train.optim.average import WeightAverage
from rdd.plugin.train.optim.schedule import Position, Schedule
from rdd.plugin.train.state import unwrapped
from rdd.plugin.train.tally import Tally

Batch = dict[str, Any]
Losses = dict[str, torch.Tensor]
FIXED_LABELS = ("padded", "surface_masks")  # the labels of a batch that have fixed shapes


class TrainStep:
    def __init__(
        self,
        model: nn.Module,
        wrapper: OptimWrapper,
        schedule: Schedule,
        average: WeightAverage | None,
        dtype: torch.dtype,
        teachers: Mapping[str, Callable[[torch.Tensor], Any]] | None = None,
        cuda_graph: bool = False,
    ) -> None:
        """Each of the `teachers` sees the inputs, and its answer joins the labels under its key."""
        self.model, self.detector, self.wrapper, self.optimizer = model, unwrapped(model), wrapper, wrapper.optimizer
        self.schedule, self.average, self.dtype, self.teachers = schedule, average, dtype, teachers or {}
        self.parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        self.statistics = [buffer for name, buffer in model.named_buffers() if ".running_" in name]
        self.scaler = torch.amp.GradScaler(get_device(), enabled=dtype == torch.float16)
        self.tally, self.pending = Tally(), 0
        self.graph = GraphedCall(self.from_tensors, may_wait=True) if cuda_graph else None
        if isinstance(self.optimizer, torch.optim.SGD) and self.optimizer.defaults["momentum"]:
            # A fused first step that skips itself would leave these buffers uninitialised.
            for parameter in self.parameters:
                self.optimizer.state[parameter].setdefault("momentum_buffer", torch.zeros_like(parameter))

    def __call__(self, batch: Batch, at: Position) -> None:
        self.schedule.set_rates(self.optimizer.param_groups, at)
        self.pending += 1
        # An epoch ends on an update, so that its checkpoint leaves no gradient behind.
        updates = self.pending >= self.schedule.accumulation(at) or at.ends_epoch
        with nullcontext() if updates else getattr(self.model, "no_sync", nullcontext)():
            losses = self.replay(self.graph, batch) if self.graph else self.forward_and_backward(batch)
        self.tally.add_batch(losses, len(batch["inputs"]) if trait(self.detector, "sums_loss_over_images") else None)
        if not updates:
            return
        is_finite = self.clip()
        self.update(is_finite)
        if self.average:
            self.average.update()
        # In fp16, gradients often overflow, and the scaler handles that.
        self.tally.add_update(losses["loss"].isfinite() if self.scaler.is_enabled() else is_finite)
        self.pending = 0

    def forward_and_backward(self, batch: Batch) -> Losses:
        before = torch.cat(self.statistics) if self.statistics else None
        with autocast(self.dtype):
            arguments = loss_arguments(self.detector, batch)
            for key, teacher in self.teachers.items():
                arguments["data_samples"][key] = teacher(arguments["inputs"])
            loss, losses = self.detector.parse_losses(self.model(**arguments, mode="loss"))
        self.scaler.scale(loss * self.schedule.loss_scale).backward()
        if before is not None:
            # Restore BatchNorm's statistics if this batch made them infinite or NaN.
            after = torch.cat(self.statistics)
            kept = torch.where(after.isfinite().all(), after, before)
            torch._foreach_copy_(self.statistics, kept.split([len(each) for each in self.statistics]))
        return {name: value.detach() for name, value in losses.items()}

    def clip(self) -> torch.Tensor:
        """Returns whether the gradient is finite."""
        self.scaler.unscale_(self.optimizer)
        if self.wrapper.clip_grad_kwargs and self.wrapper.clip_func is nn.utils.clip_grad_norm_:
            return self.wrapper.clip_func(self.parameters, **self.wrapper.clip_grad_kwargs).isfinite()
        norm = nn.utils.get_total_norm([each.grad for each in self.parameters if each.grad is not None])
        if self.wrapper.clip_grad_kwargs:
            self.wrapper.clip_func(self.parameters, **self.wrapper.clip_grad_kwargs)
        return norm.isfinite()

    def update(self, is_finite: torch.Tensor) -> None:
        if self.optimizer.defaults.get("fused"):
            self.optimizer.grad_scale, self.optimizer.found_inf = None, (~is_finite).float()
            self.optimizer.step()
        elif is_finite:  # other optimisers cannot skip themselves, so the host has to wait
            self.optimizer.step()
        self.scaler.update()
        self.optimizer.zero_grad(set_to_none=not self.graph)  # a graph adds to the tensors that it captured

    def replay(self, graph: GraphedCall, batch: Batch) -> Losses:
        labels = [batch["data_samples"][key] for key in FIXED_LABELS if key in batch["data_samples"]]
        return graph(*self.detector.data_preprocessor.cast_data([batch["inputs"], *labels]))

    def from_tensors(self, inputs: torch.Tensor, *labels: torch.Tensor) -> Losses:
        samples = dict(zip(FIXED_LABELS, labels, strict=False))
        return self.forward_and_backward({"inputs": inputs, "data_samples": samples})
