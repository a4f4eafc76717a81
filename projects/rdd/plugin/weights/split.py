"""Keeps a model's split when it is resumed or tested. On another split, it would be scored on training images."""

from typing import Any

from mmengine.config import Config

from rdd.io.model_file import ModelInfo
from rdd.plugin.compat.config_links import walk

LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")


def groups_near_copies(cfg: Config) -> bool:
    return all(dataset.get("near_copies", True) for dataset in _road_datasets(cfg))


def keep_split(cfg: Config, info: ModelInfo) -> None:
    """Turns `near_copies` off if the model was trained without it, unless the config sets it."""
    if not info.near_copies:
        for dataset in _road_datasets(cfg):
            dataset.setdefault("near_copies", False)


def _road_datasets(cfg: Config) -> list[dict[str, Any]]:
    return road_datasets([cfg.get(name) for name in LOADERS])


def road_datasets(loaders: Any) -> list[dict[str, Any]]:
    """The config of every RDD2022Dataset in the loaders, including those inside wrappers."""
    parts = (part for _, part in walk(loaders))
    return [part for part in parts if isinstance(part, dict) and str(part.get("type")).endswith("RDD2022Dataset")]
