"""A stand-in for mmcv's compiled operators: mmdet imports them all, and mmcv-lite has none.

Those that common detectors call come from torchvision.
"""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NoReturn

import mmcv
import torch
from torch import Tensor
from torch.autograd.functional import vjp
from torchvision.ops import nms, roi_align, sigmoid_focal_loss

from rdd.errors import UserError


def focal_losses(logits: Tensor, labels: Tensor, weight: Tensor, gamma: float, alpha: float) -> Tensor:
    targets = labels[:, None] == torch.arange(logits.shape[1], device=labels.device)
    losses = sigmoid_focal_loss(logits, targets.to(logits), alpha, gamma)
    return losses * weight[labels, None] if len(weight) else losses


def pooled(
    features: Tensor, rois: Tensor, pool_mode: int, aligned_height: int, aligned_width: int, **rest: Any
) -> Tensor:
    if pool_mode == 0:
        raise UserError("RoIAlign's pool_mode 'max' is compiled code that mmcv-lite lacks: use 'avg'.")
    return roi_align(features, rois.to(features), (aligned_height, aligned_width), **rest)


class StandIn(ModuleType):
    @staticmethod
    def nms(boxes: Tensor, scores: Tensor, iou_threshold: float, offset: int) -> Tensor:
        boxes = boxes.float() + boxes.new_tensor([0, 0, offset, offset])
        return nms(boxes, scores.float(), iou_threshold)

    @staticmethod
    def roi_align_forward(features: Tensor, rois: Tensor, output: Tensor, *argmax: Tensor, **options: Any) -> None:
        output.copy_(pooled(features, rois, **options))

    @staticmethod
    def roi_align_backward(grad: Tensor, rois: Tensor, y: Tensor, x: Tensor, output: Tensor, **options: Any) -> None:
        output.copy_(vjp(lambda features: pooled(features, rois, **options), output, grad)[1])  # pooling is linear

    @staticmethod
    def sigmoid_focal_loss_forward(
        logits: Tensor, labels: Tensor, weight: Tensor, output: Tensor, **options: Any
    ) -> None:
        output.copy_(focal_losses(logits, labels, weight, **options))

    @staticmethod
    def sigmoid_focal_loss_backward(
        logits: Tensor, labels: Tensor, weight: Tensor, output: Tensor, **options: Any
    ) -> None:
        output.copy_(vjp(lambda each: focal_losses(each, labels, weight, **options).sum(), logits)[1])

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
