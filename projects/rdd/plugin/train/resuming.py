"""A run's state, into a checkpoint and out of it."""

from pathlib import Path
from typing import Any

import torch
from mmengine.runner import Runner

from rdd.errors import UserError
from rdd.plugin.compat.checkpoints import Checkpoint, checkpoint_info
from rdd.plugin.train.state import images_per_batch, say
from rdd.plugin.train.step import TrainStep
from rdd.plugin.train.work_folder import read_resumable
from rdd.plugin.weights.files import model_info, require_fit, state_of
from rdd.plugin.weights.model_config import changed_parts

# As in mmengine's EMAHook, `state_dict` holds the average, for prediction, and this key holds the raw weights.
RAW = "ema_state_dict"


def add_state(checkpoint: Checkpoint, step: TrainStep) -> None:
    checkpoint["meta"]["optimizer"] = type(step.optimizer).__name__
    checkpoint["optimizer"]["loss_scaler"] = step.scaler.state_dict()
    if step.average:
        checkpoint[RAW] = {f"module.{name}": tensor for name, tensor in copied_state(step).items()}
        checkpoint[RAW]["steps"] = torch.tensor(step.average.updates)
        with step.average.applied():
            checkpoint["state_dict"] = copied_state(step)


def copied_state(step: TrainStep) -> dict[str, torch.Tensor]:
    return {name: tensor.to("cpu", copy=True) for name, tensor in step.detector.state_dict().items()}


def restore(runner: Runner, step: TrainStep, path: Path) -> tuple[int, int]:
    """Returns the epochs and the batches that are done."""
    checkpoint = read_resumable(path)
    require_same_run(runner, step, checkpoint, path)
    runner.call_hook("after_load_checkpoint", checkpoint=checkpoint)
    step.detector.load_state_dict(state_of(checkpoint))
    raw = state_of(checkpoint.get(RAW, checkpoint))
    updates = int(raw.pop("steps", 0))
    if step.average:
        step.average.swap()
        step.average.updates = updates
    step.detector.load_state_dict(raw)
    restore_optimiser(step, checkpoint["optimizer"])
    for scheduler, state in zip(runner.param_schedulers or (), checkpoint.get("param_schedulers", ()), strict=True):
        scheduler.load_state_dict(state)
    runner.message_hub.load_state_dict(checkpoint["message_hub"])

    # Counted anew, since the batch size or the number of processes may have changed.
    epoch, per_epoch = checkpoint["meta"]["epoch"], len(runner.train_dataloader)
    batches = min(checkpoint["meta"]["images_into_epoch"] // images_per_batch(runner), per_epoch - 1)
    say(runner, f"Resumed from {path}: {epoch} of {runner.max_epochs} epochs are done.")
    return epoch, epoch * per_epoch + batches


def require_same_run(runner: Runner, step: TrainStep, checkpoint: Checkpoint, path: Path) -> None:
    info = checkpoint_info(checkpoint, path)
    assert info is not None
    changed = changed_parts(model_info(runner.cfg).model, info.model) + ["classes"] * (
        info.classes != tuple(runner.cfg.classes)
    )
    sizes = [
        [len(group["params"]) for group in groups]
        for groups in (step.optimizer.param_groups, checkpoint["optimizer"]["param_groups"])
    ]
    if checkpoint["meta"]["optimizer"] != type(step.optimizer).__name__ or sizes[0] != sizes[1]:
        changed.append("optimiser")
    if len(runner.param_schedulers or ()) != len(checkpoint.get("param_schedulers", ())):
        changed.append("param_scheduler")
    if changed:
        raise UserError(
            f"The model has changed since {path} ({', '.join(changed)}): "
            "resume with the config.py in its folder, or start a new run with it as --pretrained."
        )
    require_fit(step.detector, state_of(checkpoint), path)


def restore_optimiser(step: TrainStep, state: dict[str, Any]) -> None:
    """Restores the optimiser's state. Its settings stay the config's, except those that a `param_scheduler` drives."""
    if scaler := state.pop("loss_scaler", None):
        step.scaler.load_state_dict(scaler)
    for saved, group in zip(state["param_groups"], step.optimizer.param_groups, strict=True):
        driven = {name: saved[name] for name in ("params", *step.schedule.scheduled) if name in saved}
        saved.update(group | driven)
    step.wrapper.load_state_dict(state)
    for parameter, tensors in step.optimizer.state.items():
        for name, tensor in tensors.items():
            if isinstance(tensor, torch.Tensor) and tensor.ndim > 1 and tensor.shape == parameter.shape:
                tensors[name] = torch.empty_like(parameter).copy_(tensor)  # a fused step assumes one memory layout
