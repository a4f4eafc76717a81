"""CenterNet and CornerNet flatten their heat maps with `view`, which fails on our channels-last tensors."""

from importlib import import_module
from typing import Any

import torch


def apply() -> None:
    top_cells = import_module("mmdet.models.utils").get_topk_from_heatmap

    def of_any_layout(scores: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        return top_cells(scores.contiguous(), *args, **kwargs)

    for name in ("centernet_head", "corner_head"):
        vars(import_module(f"mmdet.models.dense_heads.{name}"))["get_topk_from_heatmap"] = of_any_layout
