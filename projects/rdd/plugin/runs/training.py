"""`rdd train`: a run from its config to its scored best model."""

from collections.abc import Mapping
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import barrier, broadcast_object_list, is_main_process

from rdd import zoo
from rdd.errors import UserError
from rdd.machine import keep_freed_memory
from rdd.plugin.dataset import shared_reads
from rdd.plugin.runs.runner import RDDRunner, join_processes, plain_errors, size_loaders
from rdd.plugin.runs.testing import evaluate
from rdd.plugin.settings.reading import change, is_repeatable, read_config
from rdd.plugin.train import work_folder
from rdd.plugin.weights.files import BEST
from rdd.scoring import Report

LATEST = "auto"


def choose_pretrained(cfg: Config, source: str) -> None:
    if source.lower() == "none":
        cfg.load_from = None
        if "pretrained" in cfg.model.backbone:
            cfg.model.backbone.pretrained = False
    else:
        cfg.load_from = source if source.startswith(("http://", "https://")) else str(zoo.find_weights(source))


def prepare_resume(cfg: Config, resume: str, options: Mapping[str, Any]) -> None:
    """Repeats the interrupted run's flags, unless they are given anew."""
    cfg.resume = True
    path = work_folder.latest_checkpoint(Path(cfg.work_dir)) if resume == LATEST else Path(resume)
    if path:
        cfg.resume_from = str(path)
        flags = work_folder.read_resumable(path)["meta"]["flags"]
        change(cfg, {key: value for key, value in flags.items() if is_repeatable(key, value)} | dict(options))


def train(
    config: str | Path,
    options: Mapping[str, Any],
    *,
    pretrained: str | None = None,
    resume: str | None = None,
    device: str | None = None,
    launcher: str = "none",
    tensorboard: bool = False,
) -> Report | None:
    """Returns the best model's validation report, on the main process.

    `options` change the config. `resume` is a checkpoint, or `LATEST`.
    """
    cfg = read_config(config, options)
    cfg.launcher = join_processes(launcher, device)
    resume = resume or (LATEST if cfg.resume else None)
    if pretrained:
        choose_pretrained(cfg, pretrained)
    if tensorboard:
        add_tensorboard(cfg)
    if not cfg.get("work_dir"):
        own = Path(resume).parent if resume and resume != LATEST else None
        folder = [str(own or work_folder.default_folder(Path(cfg.filename).stem, bool(resume)))]
        broadcast_object_list(folder)
        cfg.work_dir = folder[0]
    keep_freed_memory()
    with work_folder.held(Path(cfg.work_dir)) if is_main_process() else nullcontext(), shared_reads(), plain_errors():
        if resume:
            prepare_resume(cfg, resume, options)
        size_loaders(cfg)
        RDDRunner.from_cfg(cfg).train()
        barrier()
        return evaluate(cfg, Path(cfg.work_dir, BEST), retune=True)


def add_tensorboard(cfg: Config) -> None:
    if find_spec("tensorboard") is None:
        raise UserError('--tensorboard needs its extra: run `pip install ".[tensorboard]"` in the project\'s folder.')
    cfg.visualizer.vis_backends.append({"type": "TensorboardVisBackend"})
