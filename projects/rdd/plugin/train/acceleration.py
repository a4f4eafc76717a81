"""Decides whether a run uses `torch.compile` and a CUDA graph, and compiles the network."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.runner import Runner
from torch import nn

from rdd.errors import UserError
from rdd.plugin.loader import stack_samples
from rdd.plugin.models.overrides import is_known
from rdd.plugin.models.stock import trait
from rdd.plugin.train.state import detector

QUALIFIED_GPUS = {(9, 0)}  # compute capabilities on which benchmarks/training/qualify_gpu.py has passed
MIN_BATCHES_TO_COMPILE = 50_000  # it takes minutes, and saves milliseconds a batch


def has_fixed_step(runner: Runner) -> bool:
    model = detector(runner)
    return (
        get_device() == "cuda"
        and not runner.distributed
        and trait(model, "has_fixed_shapes")
        and getattr(runner.train_dataloader.collate_fn, "func", None) is stack_samples
        and not getattr(model.data_preprocessor, "batch_augments", None)
    )


def is_qualified(runner: Runner) -> bool:
    """Whether "auto" turns both on. Not with a user's modules or hooks: a graph would freeze their Python code."""
    return (
        has_fixed_step(runner)
        and torch.cuda.get_device_capability() in QUALIFIED_GPUS
        and not torch.version.hip  # AMD's GPUs report the same numbers
        and all(is_known(type(each)) for each in (*runner.model.modules(), *runner.hooks))
        and not any(map(runner.cfg.get, ("custom_hooks", "activation_checkpointing")))
    )


def takes_graph(runner: Runner, setting: bool | str) -> bool:
    if setting == "auto":
        return is_qualified(runner)
    if setting and not has_fixed_step(runner):
        raise UserError("cuda_graph needs one GPU and a YOLOv8 head: leave it out for this run.")
    return bool(setting)


def compiler_for(runner: Runner, setting: bool | str | dict[str, Any], batches: int) -> "Compiler | None":
    if setting == "auto":
        return Compiler({}, may_fail=True) if batches >= MIN_BATCHES_TO_COMPILE and is_qualified(runner) else None
    return Compiler(setting if isinstance(setting, dict) else {}) if setting else None


class Compiler:
    """Swaps in compiled methods for the length of a training step.

    Validation and a short last batch stay eager, since each further shape would take minutes to compile. With
    `may_fail`, a machine without a C compiler trains eagerly.
    """

    def __init__(self, options: dict[str, Any], may_fail: bool = False) -> None:
        self.options, self.may_fail = {"dynamic": False} | options, may_fail
        self.methods: list[tuple[nn.Module, str, Callable[..., Any]]] = []

    def add(self, model: nn.Module) -> None:
        heads = [each for each in model.modules() if hasattr(each, "flat_outputs")]
        for owner, name in ((model, "extract_feat"), *((head, "flat_outputs") for head in heads)):
            self.methods.append((owner, name, torch.compile(getattr(owner, name), **self.options)))

    @contextmanager
    def applied(self) -> Iterator[None]:
        for owner, name, compiled in self.methods:
            setattr(owner, name, compiled)
        try:
            with torch._dynamo.config.patch(suppress_errors=self.may_fail):
                yield
        finally:
            for owner, name, _ in self.methods:
                delattr(owner, name)
