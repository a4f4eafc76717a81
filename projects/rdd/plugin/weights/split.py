"""A model is resumed and tested on the split that it was trained with: on another, it would have seen the images."""

from typing import Any

from mmengine.config import Config

from rdd.io.model_file import ModelInfo
from rdd.plugin.compat.config_links import walk

LOADERS = ("train_dataloader", "val_dataloader", "test_dataloader")


def groups_near_copies(cfg: Config) -> bool:
    return all(dataset.get("near_copies", True) for dataset in _road_datasets(cfg))


def keep_split(cfg: Config, info: ModelInfo) -> None:
    """Unless the config says otherwise."""
    if not info.near_copies:
        for dataset in _road_datasets(cfg):
            dataset.setdefault("near_copies", False)


def _road_datasets(cfg: Config) -> list[dict[str, Any]]:
    return road_datasets([cfg.get(name) for name in LOADERS])


def road_datasets(loaders: Any) -> list[dict[str, Any]]:
    """Also those within a wrapper."""
    parts = (part for _, part in walk(loaders))
    return [part for part in parts if isinstance(part, dict) and str(part.get("type")).endswith("RDD2022Dataset")]
