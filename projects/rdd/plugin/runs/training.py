"""`rdd train`: a run from its config to its scored best model."""

import re
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import barrier, broadcast_object_list, is_main_process
from mmengine.registry import DATASETS

from rdd import zoo
from rdd.console import console
from rdd.errors import UserError
from rdd.io.model_file import ModelInfo
from rdd.machine import keep_freed_memory
from rdd.plugin.compat.checkpoints import INFO_KEY
from rdd.plugin.compat.model_zoo import drop_surface_head
from rdd.plugin.dataset import shared_reads
from rdd.plugin.runs.runner import RDDRunner, join_processes, plain_errors, size_loaders
from rdd.plugin.runs.testing import evaluate
from rdd.plugin.runs.trackers import add_tracker
from rdd.plugin.settings.reading import change, is_repeatable
from rdd.plugin.settings.stored import NAME as STORED_CONFIG
from rdd.plugin.settings.stored import read_stored
from rdd.plugin.train import work_folder
from rdd.plugin.weights.files import BEST, model_info
from rdd.plugin.weights.split import keep_split
from rdd.scoring import Report

CALIBRATION_LOADERS = ("train_dataloader", "val_dataloader")


def choose_pretrained(cfg: Config, source: str) -> None:
    if source.lower() != "none":
        cfg.load_from = source if source.startswith(("http://", "https://")) else str(zoo.find_weights(source))
        return
    cfg.load_from = None
    # Random layers must learn, even if the config freezes them.
    from_scratch = {"pretrained": False, "frozen_stages": -1, "norm_eval": False, "init_cfg": None}
    for part in (cfg.model, cfg.model.backbone):
        part.update({key: value for key, value in from_scratch.items() if part.get(key)})


def resumed_config(cfg: Config, resume: str, options: Mapping[str, Any]) -> Config:
    """The config with the interrupted run's settings and flags, except those that are given again."""
    path = work_folder.latest_checkpoint(Path(cfg.work_dir)) if resume == work_folder.LATEST else Path(resume)
    if path:
        meta = work_folder.read_resumable(path)["meta"]
        # For a shipped config, use the stored copy: an upgrade may have changed it. A user's own edits are intended.
        named, stored = Path(cfg.filename), path.parent / STORED_CONFIG
        is_that_run = re.fullmatch(rf"({re.escape(named.stem)}|config)_\d+_\d+", meta["experiment_name"])
        if is_that_run and stored.is_file() and zoo.is_shipped(named):
            place = {"work_dir": cfg.work_dir, "launcher": cfg.launcher}
            cfg = read_stored(stored, cfg)
            cfg.merge_from_dict(place)
        change(cfg, {key: value for key, value in meta["flags"].items() if is_repeatable(key, value)} | dict(options))
        keep_split(cfg, info := ModelInfo.from_json(meta[INFO_KEY], path))
        if not info.has_surface:
            drop_surface_head(cfg)
        cfg.resume_from = str(path)
    cfg.resume = True
    return cfg


def train(
    cfg: Config,
    options: Mapping[str, Any],
    *,
    pretrained: str | None = None,
    resume: str | None = None,
    device: str | None = None,
    launcher: str = "none",
    tracker: str | None = None,
    int8: bool = False,
) -> Report | None:
    """Returns the best model's validation report, on the main process.

    `options` are the changes that were made to the config. `resume` is a checkpoint, or "auto" for the latest.
    """
    cfg.launcher = join_processes(launcher, device)
    resume = resume or (work_folder.LATEST if cfg.resume else None)
    if not cfg.get("work_dir"):
        own = Path(resume).parent if resume and resume != work_folder.LATEST else None
        folder = [str(own or work_folder.default_folder(Path(cfg.filename).stem, bool(resume)))]
        broadcast_object_list(folder)
        cfg.work_dir = folder[0]
    keep_freed_memory()
    with work_folder.held(Path(cfg.work_dir)) if is_main_process() else nullcontext(), shared_reads(), plain_errors():
        if resume:
            cfg = resumed_config(cfg, resume, options)
        if pretrained and not cfg.get("resume_from"):
            choose_pretrained(cfg, pretrained)
        if tracker:
            add_tracker(cfg, tracker)
        if int8:
            check_calibration(cfg)
        size_loaders(cfg)
        RDDRunner.from_cfg(cfg).train()
        barrier()
        report = evaluate(cfg, Path(cfg.work_dir, BEST), retune=True) if cfg.get("test_dataloader") else None
        if int8 and is_main_process():
            calibrate_best(cfg)
        return report


def check_calibration(cfg: Config) -> None:
    """Refuses --int8 before training starts, if the calibration would fail at the end."""
    datasets = [(cfg.get(name) or {}).get("dataset", {}) for name in CALIBRATION_LOADERS]
    if not model_info(cfg).is_traceable or not all(
        str(each.get("type")).endswith("RDD2022Dataset") for each in datasets
    ):
        raise UserError("--int8 needs a YOLO model, and an RDD2022Dataset for training and validation: leave it out.")


def calibrate_best(cfg: Config) -> None:
    from rdd.plugin.export.int8 import calibrate

    train, val = (DATASETS.build(dict(cfg[name].dataset, pipeline=[], lazy_init=True)) for name in CALIBRATION_LOADERS)
    photos, truths = [image.path for image in train.select()], [image.truth for image in val.select()]
    console.print(calibrate(Path(cfg.work_dir, BEST), photos, truths))
