"""YOLOv10's two heads: one learns a single box for each object and predicts, the other trains the features."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.config import ConfigDict
from mmengine.registry import MODELS
from torch import nn

from rdd.plugin.models.blocks.conv import style_of
from rdd.plugin.models.yolov8.head import RDDYOLOv8Head, RDDYOLOv8HeadModule


@MODELS.register_module()
class RDDYOLOv10HeadModule(RDDYOLOv8HeadModule):
    """Classifies through depthwise separable convolutions."""

    def _init_layers(self) -> None:
        super()._init_layers()
        style = style_of(self)
        for layers in self.cls_preds:
            for index, layer in enumerate(layers[:-1]):
                inputs, outputs = layer.in_channels, layer.out_channels
                layers[index] = nn.Sequential(style.depthwise(inputs), style.conv(inputs, outputs))


@MODELS.register_module()
class RDDYOLOv10Head(RDDYOLOv8Head):
    """Its own layers are the one-to-one head. `one_to_many` is YOLOv8's training head, and no part of an export.

    Both rank priors by the config's assigner, so that the one positive is the best of the many.
    """

    distillation_grid = False  # cannot teach: its scores mark one prior for each object, and YOLOv8's many

    def __init__(self, train_cfg: ConfigDict | None = None, **kwargs: Any) -> None:
        one_to_one = train_cfg and ConfigDict(train_cfg, assigner=dict(train_cfg["assigner"], topk=1))
        super().__init__(train_cfg=one_to_one, **kwargs)
        self.one_to_many = RDDYOLOv8Head(train_cfg=train_cfg, **kwargs)

    def loss(self, features: Sequence[torch.Tensor], batch: Any) -> dict[str, torch.Tensor]:
        one_to_one = super().loss([level.detach() for level in features], batch)
        return self.one_to_many.loss(features, batch) | {f"{name}_one": loss for name, loss in one_to_one.items()}

    def class_tensors(self) -> list[str]:
        return [*super().class_tensors(), *(f"one_to_many.{name}" for name in self.one_to_many.class_tensors())]
