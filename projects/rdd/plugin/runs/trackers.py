"""Experiment trackers, through mmengine's back ends."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mmengine.config import Config

from rdd.errors import UserError

BACKENDS = {"tensorboard": "TensorboardVisBackend", "wandb": "WandbVisBackend", "mlflow": "MLflowVisBackend"}
PROJECT = "rdd-yolo"
MLFLOW_STORE = "sqlite:///mlflow.db"  # MLflow no longer takes the folder that mmengine would give it


def require_tracker(name: str) -> None:
    if find_spec(name) is None:
        raise UserError(f"--tracker {name} needs its package: run `pip install {name}`.")


def add_tracker(cfg: Config, name: str) -> None:
    """Adds a tracker, and names the run after its folder. The tracker's own settings decide where it is stored."""
    require_tracker(name)
    run = "/".join(Path(cfg.work_dir).parts[-2:])
    naming: dict[str, Any] = {
        "wandb": {"init_kwargs": {"project": PROJECT, "name": run}},
        "mlflow": {
            "exp_name": PROJECT,
            "run_name": run,
            "tracking_uri": os.environ.get("MLFLOW_TRACKING_URI", MLFLOW_STORE),
        },
    }
    if all(backend["type"] != BACKENDS[name] for backend in cfg.visualizer.vis_backends):
        cfg.visualizer.vis_backends.append({"type": BACKENDS[name], **naming.get(name, {})})


def drop_trackers(cfg: Config) -> None:
    """Removes the trackers, in which a test would otherwise appear as a training run."""
    if backends := (cfg.get("visualizer") or {}).get("vis_backends"):
        cfg.visualizer.vis_backends = [backend for backend in backends if backend["type"] not in BACKENDS.values()]
