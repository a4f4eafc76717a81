"""What the loop and the hooks share about a run."""

from typing import Any

from mmengine.dist import is_main_process
from mmengine.model import is_model_wrapper
from mmengine.runner import Runner
from torch import nn

from rdd.console import console


def unwrapped(model: nn.Module) -> nn.Module:
    return model.module if is_model_wrapper(model) else model


def detector(runner: Runner) -> nn.Module:
    return unwrapped(runner.model)


def images_per_batch(runner: Runner) -> int:
    """The batch size, summed over all processes."""
    return runner.train_dataloader.batch_sampler.batch_size * runner.world_size


def batches_done(runner: Runner) -> int:
    """The number of batches done in this epoch."""
    return runner.iter - runner.epoch * len(runner.train_dataloader)


def history(runner: Runner) -> list[dict[str, Any]]:
    """A row per finished epoch. The message hub carries it through checkpoints."""
    if runner.message_hub.get_info("history") is None:
        runner.message_hub.update_info("history", [])
    return runner.message_hub.get_info("history")


def say(runner: Runner, message: str) -> None:
    """Prints a message and writes it to the run's log, on the main process only."""
    if is_main_process():
        console.print(message)
        runner.logger.info(message)
