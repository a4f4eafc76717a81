"""A stand-in for mmcv's compiled operators: mmdet imports them all, mmcv-lite has none, and YOLO calls only NMS."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NoReturn

import mmcv
import torch
from torchvision.ops import nms

from rdd.errors import UserError


class StandIn(ModuleType):
    @staticmethod
    def nms(boxes: torch.Tensor, scores: torch.Tensor, iou_threshold: float, offset: int) -> torch.Tensor:
        boxes = boxes.float() + boxes.new_tensor([0, 0, offset, offset])
        return nms(boxes, scores.float(), iou_threshold)

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)

        def missing(*args: Any, **kwargs: Any) -> NoReturn:
            raise UserError(f"The operator {name} is compiled code that mmcv-lite lacks: install the full mmcv 2.0.1.")

        return missing


def apply() -> None:
    remedy = "run `pip uninstall -y mmcv mmcv-lite`, then `pip install mmcv-lite==2.0.1`"
    if not mmcv.__version__.startswith("2.0."):
        raise UserError(f"mmyolo needs mmcv 2.0, but {mmcv.__version__} is installed: {remedy}.")
    if find_spec("mmcv._ext") is None:
        stand_in = StandIn("mmcv._ext")
        stand_in.__spec__ = ModuleSpec("mmcv._ext", loader=None)
        sys.modules["mmcv._ext"] = stand_in
        return
    try:
        import_module("mmcv._ext")
    except ImportError as error:
        raise UserError(f"A full mmcv clashes with mmcv-lite or this PyTorch ({error}): {remedy}.") from error
