"""mmengine's Runner, fitted to the machine and quiet on the terminal."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

import torch
from mmengine.config import Config
from mmengine.device import get_device
from mmengine.dist import init_dist, is_distributed
from mmengine.logging import MMLogger
from mmengine.model import MMDistributedDataParallel
from mmengine.runner import Runner
from torch import nn

from rdd.errors import UserError
from rdd.plugin import hardware
from rdd.plugin.settings.stored import store_config
from rdd.plugin.train.hooks.progress import ProgressHook

LAUNCHERS = ("none", "pytorch", "slurm", "mpi")


def join_processes(launcher: str, device: str | None) -> str:
    """Selects the device and, under a launcher, joins the other processes. Returns the launcher in use."""
    kind = hardware.select_device(device)
    if launcher not in LAUNCHERS:
        raise UserError(f"--launcher {launcher} is unknown: use {', '.join(LAUNCHERS)}.")
    if launcher == "none" and "TORCHELASTIC_RUN_ID" in os.environ:
        launcher = "pytorch"
    if launcher == "none" or is_distributed():
        return launcher
    try:
        if kind == "cuda":
            init_dist(launcher, backend="nccl")
        else:  # mmengine's own start selects a GPU
            names = {"slurm": ("SLURM_PROCID", "SLURM_NTASKS"), "mpi": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")}
            rank, size = (int(os.environ[name]) for name in names.get(launcher, ("RANK", "WORLD_SIZE")))
            torch.distributed.init_process_group("gloo", rank=rank, world_size=size)
    except (KeyError, ValueError) as error:
        raise UserError(
            f"--launcher {launcher} lacks its environment variables ({error}): start the run with tools/dist_train.sh."
        ) from error
    return launcher


def size_loaders(cfg: Config) -> None:
    workers = hardware.loader_workers() if cfg.workers == "auto" else cfg.workers
    for name in ("train", "val", "test"):
        if not (loader := cfg.get(f"{name}_dataloader")):
            continue
        loader.setdefault("num_workers", workers)
        loader.setdefault("persistent_workers", loader.num_workers > 0 and name != "test")
        loader.setdefault("pin_memory", get_device() == "cuda")


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turns out-of-memory errors and mistakes in the config into a one-line UserError."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not hardware.is_out_of_memory(error):
            raise
        raise UserError(
            "Out of memory: lower --batch-size or --img-size. Smaller batches accumulate, so a step keeps its size."
        ) from error
    except UserError as error:
        # A loader's worker wraps its traceback around the message.
        raise UserError(str(error).strip().splitlines()[-1].split(f"{type(error).__name__}: ")[-1]) from error
    except (TypeError, KeyError) as error:
        if not any(sign in str(error) for sign in ("unexpected keyword argument", "registry", 'the key "type"')):
            raise
        raise UserError(f"The config has a mistake ({str(error).split('. Please check')[0]}): correct it.") from error


class CPUDistribution:
    """A mix-in that lets the Runner distribute over CPUs. By itself, it assigns a GPU to every process."""

    distributed: bool
    cfg: Config

    def wrap_model(self, model_wrapper_cfg: dict[str, Any] | None, model: nn.Module) -> nn.Module:
        if self.distributed and get_device() == "cpu":
            unused = self.cfg.get("find_unused_parameters", False)
            return MMDistributedDataParallel(model, broadcast_buffers=False, find_unused_parameters=unused)
        return super().wrap_model(model_wrapper_cfg, model)  # type: ignore[misc]


class RDDRunner(CPUDistribution, Runner):
    @cached_property
    def instance_name(self) -> str:
        """A unique name, since mmengine shares a logger, message hub or visualizer between runs of the same name."""
        return f"{self.experiment_name}_{uuid4().hex}"

    def build_message_hub(self, message_hub: Any = None) -> Any:
        return super().build_message_hub(message_hub or {"name": self.instance_name})

    def build_logger(self, *args: Any, **kwargs: Any) -> MMLogger:
        """The full log goes to its file; the terminal gets errors only, on standard error."""
        logger = super().build_logger(*args, name=self.instance_name, **kwargs)
        for handler in logger.handlers:
            if type(handler) is logging.StreamHandler:
                handler.setStream(sys.stderr)
                handler.setLevel(logging.ERROR)
        return logger

    def build_visualizer(self, visualizer: Any = None) -> Any:
        return super().build_visualizer(visualizer and dict(visualizer, name=self.instance_name))

    def wrap_model(self, model_wrapper_cfg: dict[str, Any] | None, model: nn.Module) -> nn.Module:
        return super().wrap_model(model_wrapper_cfg, model.to(memory_format=torch.channels_last))

    def dump_config(self) -> None:
        """Does nothing.

        The config is stored when training begins, so a refused run or a test replaces no earlier one.
        """

    def call_hook(self, fn_name: str, **kwargs: Any) -> None:
        super().call_hook(fn_name, **kwargs)
        if fn_name == "before_train" and self.rank == 0:
            store_config(self.cfg, Path(self.work_dir))

    def train(self) -> nn.Module:
        try:
            return super().train()
        except BaseException:
            self.visualizer.close()  # or a tracker would log the next run into this one
            raise
        finally:
            for hook in self.hooks:
                if isinstance(hook, ProgressHook):
                    hook.hide()
