"""mmyolo's YOLOv8 head, sized by the class list and safe in mixed precision."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.config import ConfigDict
from mmengine.registry import MODELS
from mmyolo.models import YOLOv8Head, YOLOv8HeadModule
from torch import nn

from rdd.models.initial import reset_convolutions
from rdd.models.precision import FullPrecisionHead


@MODELS.register_module()
class RDDYOLOv8HeadModule(YOLOv8HeadModule):
    def init_weights(self, prior_prob: float = 0.01) -> None:
        super().init_weights(prior_prob)
        reset_convolutions(self.cls_preds, self.reg_preds)
        # Upstream starts with boxes 15 cells wide. The finest level then fits nearly every crack best, wins all the
        # targets, and the other two never learn. Falling odds start each level at about five of its own cells.
        for layers in self.reg_preds:
            layers[-1].bias.data.copy_(-self.proj.repeat(4) / 3)

    def forward_single(self, x: torch.Tensor, cls_pred: nn.Module, reg_pred: nn.Module) -> tuple[torch.Tensor, ...]:
        batch, _, height, width = x.shape
        bins = reg_pred(x).float().permute(0, 2, 3, 1).reshape(batch, -1, 4, self.reg_max)
        # Upstream takes this mean with a matrix product, which autocast rounds to a sixteenth of a cell.
        distances = (bins.softmax(3) * self.proj).sum(3).reshape(batch, height, width, 4).permute(0, 3, 1, 2)
        return (cls_pred(x), distances, bins) if self.training else (cls_pred(x), distances)


@MODELS.register_module()
class RDDYOLOv8Head(FullPrecisionHead, YOLOv8Head):
    train_cfg: ConfigDict
    outputs_before_classes = 0

    def __init__(self, classes: Sequence[str], head_module: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(head_module=dict(head_module, num_classes=len(classes)), **kwargs)

    def special_init(self) -> None:
        if self.train_cfg:
            assigner = dict(self.train_cfg["assigner"], num_classes=self.num_classes)
            self.train_cfg = ConfigDict(self.train_cfg, assigner=assigner)
        super().special_init()

    def class_tensors(self) -> list[str]:
        """The names of the tensors that have a row per class."""
        return [
            f"head_module.cls_preds.{level}.2.{name}" for level in range(self.num_levels) for name in ("weight", "bias")
        ]
