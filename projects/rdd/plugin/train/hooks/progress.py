"""The progress bar, a line per epoch, and the history behind the curves."""

import json
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path
from typing import Any

from mmengine.dist import is_main_process
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from rdd.console import console
from rdd.io.atomic import write_text
from rdd.plugin.train.state import batches_done, history, say

SCORES = {"map50": "mAP50", "map50_95": "mAP50-95", "best_f1": "F1"}
SECONDS_BETWEEN_LINES = 60


@HOOKS.register_module()
class ProgressHook(Hook):
    # Ahead of the hooks that draw the history.
    priority = 20

    def __init__(self) -> None:
        columns = (
            TextColumn("{task.description}"),
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.fields[note]}"),
        )
        self.bar = Progress(
            *columns, console=console, transient=True, disable=not (console.is_terminal and is_main_process())
        )
        self.task = self.bar.add_task("", note="")
        self.first_iter: int | None = None

    def show(self, description: str, total: int, done: int = 0) -> None:
        self.bar.reset(self.task, description=description, total=total, completed=done, note="")
        self.bar.start()

    def hide(self) -> None:
        if self.bar.live.is_started:
            self.bar.stop()

    def time_left(self, runner: Runner, done: int) -> str:
        per_batch = (time.monotonic() - self.started) / max(1, done - (self.first_iter or 0))
        return f"{timedelta(seconds=round(per_batch * max(0, runner.max_iters - done)))} left"

    def before_train(self, runner: Runner) -> None:
        self.started = self.last_line = time.monotonic()
        self.first_iter = runner.iter

    def before_train_epoch(self, runner: Runner) -> None:
        self.epoch_started = time.monotonic()
        self.sums: Counter[str] = Counter()
        self.batches = self.logged = 0
        self.show(f"Epoch {runner.epoch + 1}/{runner.max_epochs}", len(runner.train_dataloader), batches_done(runner))

    def after_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None, outputs: Any = None) -> None:
        self.batches += 1
        if outputs:  # means since the last log line
            self.sums.update({name: value * (self.batches - self.logged) for name, value in outputs.items()})
            self.logged = self.batches
        loss = f"loss {self.sums['loss'] / self.logged:.3f}, " if self.logged else ""
        note = loss + self.time_left(runner, runner.iter + 1)
        self.bar.update(self.task, advance=1, note=note)
        if self.bar.disable and time.monotonic() - self.last_line > SECONDS_BETWEEN_LINES:
            self.line(
                runner, runner.epoch + 1, f"batch {batches_done(runner) + 1}/{len(runner.train_dataloader)}, {note}"
            )

    def line(self, runner: Runner, epoch: int, text: str) -> None:
        say(runner, f"Epoch {epoch}/{runner.max_epochs}: {text}")
        self.last_line = time.monotonic()

    def after_train_epoch(self, runner: Runner) -> None:
        self.hide()
        row = {name: total / self.logged for name, total in self.sums.items()}
        history(runner).append({"epoch": runner.epoch + 1, "seconds": time.monotonic() - self.epoch_started, **row})
        self.line(runner, runner.epoch + 1, f"loss {row['loss']:.3f}, {self.time_left(runner, runner.iter)}")
        self.write_history(runner)

    def before_val_epoch(self, runner: Runner) -> None:
        self.show("Validating", len(runner.val_dataloader))

    def before_test_epoch(self, runner: Runner) -> None:
        self.show("Testing", len(runner.test_dataloader))

    def _after_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        self.bar.advance(self.task)

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        self.hide()
        if history(runner) and metrics and "rdd/map50" in metrics:
            history(runner)[-1].update({key: float(metrics[f"rdd/{key}"]) for key in (*SCORES, "score_thr")})
            self.line(
                runner, runner.epoch, ", ".join(f"{name} {metrics[f'rdd/{key}']:.3f}" for key, name in SCORES.items())
            )
            self.write_history(runner)

    def after_test_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        self.hide()

    def write_history(self, runner: Runner) -> None:
        if is_main_process():
            write_text(Path(runner.work_dir, "history.json"), json.dumps(history(runner), indent=1))
