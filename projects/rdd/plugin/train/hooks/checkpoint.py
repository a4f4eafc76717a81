"""Saving: a checkpoint every epoch and on a signal, and the best model file."""

import signal
import threading
from pathlib import Path
from typing import Any

import torch
from mmengine.dist import all_reduce, is_main_process
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from rdd.io.atomic import atomic_path, write_text
from rdd.plugin.compat.checkpoints import INFO_KEY, Checkpoint
from rdd.plugin.settings.reading import repeatable_flags
from rdd.plugin.train import work_folder
from rdd.plugin.train.state import batches_done, detector, history, images_per_batch, say
from rdd.plugin.weights.files import BEST, model_info, read_validation, save_model_file

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class OutOfTime(Exception):
    """The time budget ran out within an epoch."""


@HOOKS.register_module()
class SafeCheckpointHook(Hook):
    """Writes atomically, and deletes an old checkpoint only once the new one is on disk.

    It stores no paths, so a copied folder is a run of its own. The best score lives in the best model's file.

    Args:
        max_keep_ckpts: How many checkpoints stay; the one before the last covers for a damaged last.
        half: Stores the best model in fp16.
    """

    # Ahead of the EMA hook, so that the averaged weights are still in the model after validation.
    priority = "HIGH"

    def __init__(self, interval: int = 1, max_keep_ckpts: int = 2, half: bool = False) -> None:
        self.interval, self.max_keep_ckpts, self.half = interval, max_keep_ckpts, half
        self.signalled = 0
        self.handlers: dict[int, Any] = {}

    def before_train(self, runner: Runner) -> None:
        if threading.current_thread() is threading.main_thread():
            self.handlers = {number: signal.signal(number, self.note_signal) for number in SIGNALS}

    def note_signal(self, number: int, frame: Any) -> None:
        self.signalled = number

    def restore_signals(self) -> None:
        while self.handlers:
            signal.signal(*self.handlers.popitem())

    def after_train(self, runner: Runner) -> None:
        self.restore_signals()
        if self.signalled and not runner.distributed:
            self.stop(runner, self.signalled)

    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        out_of_time = any(hook.is_out_of_time() for hook in runner.hooks if hasattr(hook, "is_out_of_time"))
        # Every process must stop at the same batch.
        reasons = torch.tensor([self.signalled, out_of_time and batches_done(runner) > 0])
        all_reduce(reasons, "max")
        number, out_of_time = reasons.tolist()
        if number:
            if batches_done(runner):
                self.save(runner, runner.epoch, batches_done(runner) * images_per_batch(runner))
            elif runner.epoch % self.interval:
                self.save(runner, runner.epoch)
            self.stop(runner, number)
        if out_of_time:
            raise OutOfTime

    def after_val_iter(self, runner: Runner, *args: Any, **kwargs: Any) -> None:
        # The epoch's checkpoint is written, and resuming validates it again.
        if self.signalled and not runner.distributed and runner.epoch % self.interval == 0:
            self.stop(runner, self.signalled)

    def stop(self, runner: Runner, number: int) -> None:
        say(runner, f"Stopped by {signal.Signals(number).name}, and saved: run again with --resume to go on.")
        self.restore_signals()
        raise SystemExit(128 + number)

    def after_train_epoch(self, runner: Runner) -> None:
        if self.every_n_epochs(runner, self.interval) or self.is_last_train_epoch(runner):
            self.save(runner, runner.epoch + 1)

    def save(self, runner: Runner, epoch: int, images_into_epoch: int = 0) -> None:
        if not is_main_process():
            return
        folder = Path(runner.work_dir)
        path = folder / work_folder.checkpoint_name(epoch, images_into_epoch)
        meta = {"epoch": epoch, "images_into_epoch": images_into_epoch}
        with atomic_path(path) as partial:
            runner.save_checkpoint(
                str(folder), partial.name, save_param_scheduler=bool(runner.param_schedulers), meta=meta
            )
        write_text(folder / "last_checkpoint", str(path))  # for mmdet's own tools
        saved = work_folder.checkpoints(folder)
        if self.max_keep_ckpts > 0:
            for old in saved[: saved.index(path) + 1][: -self.max_keep_ckpts]:
                old.unlink()

    def before_save_checkpoint(self, runner: Runner, checkpoint: Checkpoint) -> None:
        meta = checkpoint["meta"]
        thresholds = [row["score_thr"] for row in history(runner) if "score_thr" in row]
        meta[INFO_KEY] = model_info(runner.cfg, thresholds[-1] if thresholds else None).to_json()
        meta["dataset_meta"] = dict(meta["dataset_meta"], img_size=runner.cfg.img_size)
        meta["optimizer"] = type(runner.optim_wrapper.optimizer).__name__
        meta["flags"] = repeatable_flags(runner.cfg)
        # Without the logger's NumPy values, a checkpoint passes PyTorch's `weights_only` anywhere.
        checkpoint["message_hub"]["log_scalars"] = {}
        checkpoint["message_hub"]["runtime_info"].pop("eta", None)

    def after_val_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        if not is_main_process() or not metrics or "rdd/map50" not in metrics or not history(runner):
            return
        path = Path(runner.work_dir, BEST)
        best = read_validation(path)
        if best is None or metrics["rdd/map50"] >= best["map50"]:
            info = model_info(runner.cfg, metrics["rdd/score_thr"])
            validation = {"epoch": runner.epoch, "map50": metrics["rdd/map50"]}
            save_model_file(path, detector(runner).state_dict(), info, self.half, validation)
