"""A few of mmdet's layers flatten a tensor with `view`, which fails on our channels-last ones."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

import torch

FLATTENING = {
    "mmdet.models.roi_heads.mask_heads.grid_head": ["GridHead._predict_by_feat_single"],
    "mmcv.cnn.bricks.conv_ws": ["conv_ws_2d", "ConvAWS2d._get_weight"],
}


def on_contiguous(function: Callable[..., Any]) -> Callable[..., Any]:
    def plain(value: Any) -> Any:
        return value.contiguous() if isinstance(value, torch.Tensor) else value

    return lambda *args, **kwargs: function(*map(plain, args), **{key: plain(each) for key, each in kwargs.items()})


def apply() -> None:
    for module, paths in FLATTENING.items():
        for inner, _, name in (path.rpartition(".") for path in paths):
            owner = getattr(import_module(module), inner) if inner else import_module(module)
            setattr(owner, name, on_contiguous(getattr(owner, name)))
