"""A config that inherits none of ours runs as mmdet's own `tools/train.py` and `tools/test.py` would run it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.registry import RUNNERS
from mmengine.runner import Runner

from rdd.console import console
from rdd.errors import UserError
from rdd.plugin.runs.runner import CPUDistribution, join_processes, plain_errors
from rdd.plugin.runs.stock_model import save_and_score
from rdd.plugin.train import work_folder
from rdd.scoring import Report


class StockRunner(CPUDistribution, Runner):
    pass


def prepare(cfg: Config, flags: Mapping[str, Any], device: str | None, launcher: str) -> None:
    """`flags` are those that were given, by their names on the command line."""
    if unknown := [flag for flag, value in flags.items() if value is not None and value is not False]:
        raise UserError(
            f"{unknown[0]} is for configs that inherit ours, and {cfg.filename} does not: "
            "use --cfg-options instead, or begin the config with _base_ = 'rdd::rdd_yolo_v8s.py'."
        )
    cfg.launcher = join_processes(launcher, device)
    cfg.work_dir = cfg.get("work_dir") or str(work_folder.ROOT / Path(cfg.filename).stem)
    for mode in ("train", "val", "test"):
        # A base from another package adds this, and the Runner would hand it to the function.
        ((cfg.get(f"{mode}_dataloader") or {}).get("collate_fn") or {}).pop("_scope_", None)


def build_runner(cfg: Config) -> Runner:
    return RUNNERS.build(cfg) if "runner_type" in cfg else StockRunner.from_cfg(cfg)


def train(cfg: Config, amp: bool | None, resume: str | None) -> Report | None:
    if amp:
        cfg.optim_wrapper.update(type="AmpOptimWrapper", loss_scale="dynamic")
    if resume:
        cfg.resume, cfg.load_from = True, None if resume == work_folder.LATEST else resume
    elif not cfg.get("resume") and work_folder.weights_in(Path(cfg.work_dir)):
        raise UserError(f"{cfg.work_dir} holds an earlier run's weights: pass --resume, or another --work-dir.")
    with plain_errors():
        (runner := build_runner(cfg)).train()
        try:
            return save_and_score(runner)
        except UserError as error:
            console.print(f"The run is finished, but gets no model file, since {error}")
            return None


def test(cfg: Config, weights: Path) -> None:
    cfg.load_from = str(weights)
    with plain_errors():
        build_runner(cfg).test()
