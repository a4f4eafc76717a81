"""The training loop: epochs, validation, log lines and stopping. `step.py` has what happens to a batch."""

import signal
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

import torch
from mmengine.device import get_device
from mmengine.dist import all_reduce, broadcast, broadcast_object_list
from mmengine.hooks import EMAHook, LoggerHook
from mmengine.optim import OptimWrapper
from mmengine.registry import LOOPS
from mmengine.runner import EpochBasedTrainLoop, Runner
from torch import nn

from rdd.errors import UserError
from rdd.plugin.dataset import reading_masks, report_of
from rdd.plugin.hardware import compute_dtype, without_kernel_search
from rdd.plugin.models.blocks.fast_backward import speed_up_training
from rdd.plugin.models.stock import hide_later_aliases, trait
from rdd.plugin.train.acceleration import compiler_for, takes_graph
from rdd.plugin.train.optim.average import WeightAverage
from rdd.plugin.train.optim.schedule import Position, Schedule
from rdd.plugin.train.resuming import restore
from rdd.plugin.train.start import Start
from rdd.plugin.train.state import batches_done, detector, history, images_per_batch, say
from rdd.plugin.train.step import TrainStep
from rdd.plugin.train.stopping import Interrupted, Signals, TimeBudget
from rdd.plugin.train.surface_teacher import SurfaceTeacher
from rdd.plugin.train.teacher import Teacher
from rdd.plugin.train.trial import one_line_errors, try_validation

MAX_SECONDS_UNLOGGED = 20


@LOOPS.register_module()
class RDDTrainLoop(EpochBasedTrainLoop):
    """Works under a stock Runner too. Hooks get `outputs`, the mean losses, at log lines only.

    Beside mmengine's calls, hooks get `save_progress` after each epoch's validation and on an interruption.

    Args:
        schedule, ema: The settings of Schedule and of WeightAverage; `ema=None` trains without an average.
        max_hours: Shortens the schedule until it ends within this time.
        compile_network, cuda_graph: True, False or "auto"; the first also takes the options of `torch.compile`.
        teacher: The settings of Teacher.
    """

    _epoch: int
    _iter: int
    _max_epochs: int
    stop_training: bool

    def __init__(
        self,
        runner: Runner,
        dataloader: Any,
        schedule: dict[str, Any],
        ema: dict[str, Any] | None,
        precision: str = "auto",
        max_hours: float | None = None,
        compile_network: bool | str | dict[str, Any] = False,
        cuda_graph: bool | str = False,
        teacher: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self.start = Start(runner)
        self.teacher = Teacher(runner, **teacher or {})
        dataloader = reading_masks(self.teacher.with_labelled_sets(dataloader), detector(runner))
        super().__init__(runner, dataloader, **kwargs)
        self.schedule_cfg, self.ema_cfg, self.precision, self.max_hours = schedule, ema, precision, max_hours
        self.compile_network, self.cuda_graph = runner.cfg.get("compile") or compile_network, cuda_graph
        self.configured_epochs, self.signals = self.max_epochs, Signals()
        self.log_interval = next((hook.interval for hook in runner.hooks if isinstance(hook, LoggerHook)), 50)
        if not runner.distributed:  # DDP has already laid its buckets out
            runner.model.to(memory_format=torch.channels_last)

    @property
    def max_iters(self) -> int:
        return self.max_epochs * len(self.dataloader)

    def run(self) -> nn.Module:
        self.begin()
        first = self.iter
        trial = one_line_errors(
            self.runner,
            "The first training batch",
            "`model` or `train_pipeline`",
            lambda: self.iter == first < self.max_iters,
        )
        with self.signals.noted(), self.workers_ended(), trial:
            self.runner.call_hook("before_train")
            if self.epoch and not batches_done(self.runner):  # the run may have been interrupted during validation
                self.validate()
            while self.epoch < self.max_epochs and not self.stop_training and not self.is_signalled():
                self.run_epoch()
                try:
                    self.validate()
                finally:
                    self.runner.call_hook("save_progress", is_last=self.stop_training or self.signals.received > 0)
            if self.is_signalled():
                self.leave()
            with self.averaged():
                self.runner.call_hook("after_train")
        if self.step.average:
            self.step.average.swap()  # for whoever uses the model next
        return self.runner.model

    @contextmanager
    def workers_ended(self) -> Iterator[None]:
        """Ends the loader workers after the block. At exit, each worker of a pinning loader would cost five seconds."""
        try:
            yield
        finally:
            for loop in filter(None, (self, self.runner.val_loop)):
                loop.dataloader._iterator = None

    def run_epoch(self) -> None:
        self.fit_to_budget()
        self.dataloader.sampler.max_epochs = self.max_epochs
        self.runner.call_hook("before_train_epoch")
        self.runner.model.train()
        self.logged = time.monotonic()
        remaining = range(batches_done(self.runner), len(self.dataloader))
        self.dataloader.sampler.skip = remaining.start * images_per_batch(self.runner) // self.runner.world_size
        for index, batch in zip(remaining, self.dataloader, strict=False):
            has_logged = self.run_iter(index, batch)
            # Processes must stop at one batch, and agreeing on it waits for the device.
            if index + 1 == remaining.stop or (self.runner.distributed and not has_logged):
                continue
            if self.is_signalled():
                self.runner.call_hook("save_progress", images=(index + 1) * images_per_batch(self.runner), is_last=True)
                self.leave()
            if has_logged and self.agreed(self.budget.is_spent()):
                say(self.runner, "The time budget is spent: ending with this epoch.")
                self._max_epochs = self.epoch + 1
                break
        self.runner.call_hook("after_train_epoch")
        self._epoch += 1

    def run_iter(self, idx: int, data_batch: Any) -> bool:
        """Returns whether the batch ended on a log line."""
        self.runner.call_hook("before_train_iter", batch_idx=idx, data_batch=data_batch)
        at = Position(self.iter, len(self.dataloader), self.max_epochs)
        with self.tuned_for(data_batch):
            self.step(data_batch, at)
        is_overdue = time.monotonic() - self.logged > MAX_SECONDS_UNLOGGED or self.budget.is_spent()
        logs = (idx + 1) % self.log_interval == 0 or at.ends_epoch or (is_overdue and not self.runner.distributed)
        self.runner.call_hook(
            "after_train_iter", batch_idx=idx, data_batch=data_batch, outputs=self.log() if logs else None
        )
        self._iter += 1
        return logs

    def tuned_for(self, batch: Any) -> AbstractContextManager[None]:
        if len(batch["inputs"]) < self.dataloader.batch_sampler.batch_size:
            return without_kernel_search()
        return self.compiler.applied() if self.compiler else nullcontext()

    def log(self) -> dict[str, float]:
        line, self.logged = self.step.tally.read(), time.monotonic()
        if self.cuda_graph is True and self.step.graph and self.step.graph.waits:
            raise UserError(
                "A layer or a loss waits for the GPU, so a CUDA graph cannot replay it: leave out cuda_graph."
            )
        if line.skipped:
            say(self.runner, f"Steps skipped because the gradient was not finite: {line.skipped}.")
        return line.losses

    def validate(self) -> None:
        self._decide_current_val_interval()
        is_due = self.epoch % self.val_interval == 0 or self.epoch >= self.max_epochs
        if self.runner.val_loop is None or self.epoch < self.val_begin or not is_due:
            return
        with self.averaged(), suppress(Interrupted), self.signals.raising(not self.runner.distributed):
            # Each process has its own BatchNorm statistics; all must score the ones that get saved.
            for buffer in self.runner.model.buffers():
                broadcast(buffer)
            self.runner.val_loop.run()

    def averaged(self) -> AbstractContextManager[None]:
        return self.step.average.applied() if self.step.average else nullcontext()

    def begin(self) -> None:
        runner, model = self.runner, detector(self.runner)
        say(runner, report_of(self.dataloader.dataset))
        self.start.claim_folder()
        if not self.start.checkpoint:
            self.start.load_starting_weights()
        speed_up_training(model)
        hide_later_aliases(model)
        self.step = self.build_step()
        if self.start.checkpoint:
            self._epoch, self._iter = restore(runner, self.step, self.start.checkpoint)
        try_validation(runner)
        if reason := trait(model, "slow_because"):
            say(runner, f"The loss takes mmyolo's own path, which is slower, because {reason}.")
        self.compiler = compiler_for(runner, self.compile_network, self.max_iters - self.iter)
        if self.compiler:
            say(runner, "Compiling the network, which takes two to four minutes for each input size.")
            for network in (model, *self.teacher.networks):
                self.compiler.add(network)
        self.budget = TimeBudget(self.max_hours, [row["seconds"] for row in history(runner)])
        say(
            runner,
            f"Training at {runner.cfg.img_size} px in batches of {images_per_batch(runner)}, on {get_device()} "
            f"in {str(self.step.dtype).removeprefix('torch.')}. Results go to {runner.cfg.work_dir}.",
        )

    def build_step(self) -> TrainStep:
        runner, model, wrapper = self.runner, detector(self.runner), self.runner.optim_wrapper
        if type(wrapper) is not OptimWrapper:
            raise UserError(f"optim_wrapper is a {type(wrapper).__name__}: keep OptimWrapper, and set `precision`.")
        if self.ema_cfg is not None and any(isinstance(hook, EMAHook) for hook in runner.hooks):
            raise UserError("The config has an EMAHook beside the loop's own average: change `ema`, or set it to None.")
        schedule = Schedule(
            wrapper.optimizer.param_groups,
            images_per_batch(runner),
            trait(model, "sums_loss_over_images"),
            runner.cfg.optim_wrapper.get("accumulative_counts"),
            {scheduler.param_name for scheduler in runner.param_schedulers or ()},
            **self.schedule_cfg,
        )
        average = None if self.ema_cfg is None else WeightAverage(model, **self.ema_cfg)
        dtype = compute_dtype(self.precision, model)
        cuda_graph = takes_graph(runner, self.cuda_graph)
        teachers: dict[str, Any] = {
            "distil": self.teacher.distiller,
            "surface_taught": SurfaceTeacher.for_run(runner, self.start),
        }
        present = {key: teacher for key, teacher in teachers.items() if teacher is not None}
        return TrainStep(runner.model, wrapper, schedule, average, dtype, present, cuda_graph)

    def fit_to_budget(self) -> None:
        fitting = [self.budget.start_epoch()]
        broadcast_object_list(fitting)
        if fitting[0] is not None:
            epochs = min(self.epoch + fitting[0], self.configured_epochs)
            if epochs < self.max_epochs == self.configured_epochs:
                say(
                    self.runner,
                    f"About {epochs} epochs fit into {self.max_hours:g} hours, so the schedule is shortened to that.",
                )
            self._max_epochs = epochs

    def agreed(self, value: int) -> int:
        """The largest of all processes' values."""
        if not self.runner.distributed:
            return value
        shared = torch.tensor(int(value))
        all_reduce(shared, "max")
        return int(shared)

    def is_signalled(self) -> bool:
        if number := self.agreed(self.signals.received):
            self.signals.received = number
        return number > 0

    def leave(self) -> None:
        name = signal.Signals(self.signals.received).name
        say(self.runner, f"Stopped by {name}, and saved: run again with --resume to continue.")
        raise SystemExit(128 + self.signals.received)
