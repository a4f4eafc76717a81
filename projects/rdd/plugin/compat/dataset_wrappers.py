"""Keeps our indexes' seed and epoch through mmengine's dataset wrappers, which would make plain integers of them."""

from collections.abc import Callable
from typing import Any

from mmengine.dataset import ClassBalancedDataset, ConcatDataset, RepeatDataset


def keeping_seed(inner_index: Callable[[Any, int], Any]) -> Callable[[Any, int], Any]:
    def inner_seeded_index(wrapper: Any, index: Any) -> Any:
        inner = inner_index(wrapper, index)
        if not hasattr(index, "moved_to"):
            return inner
        return (inner[0], index.moved_to(inner[1])) if isinstance(inner, tuple) else index.moved_to(inner)

    return inner_seeded_index


def apply() -> None:
    for wrapper in (ClassBalancedDataset, ConcatDataset, RepeatDataset):
        wrapper._get_ori_dataset_idx = keeping_seed(wrapper._get_ori_dataset_idx)
