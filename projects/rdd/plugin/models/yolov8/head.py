"""mmyolo's YOLOv8 head, sized by the class list and safe in mixed precision."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from mmengine.config import ConfigDict
from mmengine.dist import get_world_size
from mmengine.registry import MODELS
from mmyolo.models import YOLOv8Head, YOLOv8HeadModule
from torch import nn

from rdd.plugin.models.blocks.initial import reset_convolutions
from rdd.plugin.models.head import FullPrecisionHead


class FlatOutputs(NamedTuple):
    """The head's raw outputs with the levels joined, and the grid that they refer to."""

    logits: torch.Tensor  # images, priors, classes
    bins: torch.Tensor  # images, priors, 4, reg_max
    centres: torch.Tensor  # priors, 2
    strides: torch.Tensor  # priors, 1


def grid(features: Sequence[torch.Tensor], level_strides: Sequence[int]) -> tuple[torch.Tensor, torch.Tensor]:
    """Each prior's centre in pixels, and its stride."""
    centres, strides = [], []
    for level, stride in zip(features, level_strides, strict=True):
        y, x = torch.meshgrid(*(torch.arange(side, device=level.device) for side in level.shape[2:]), indexing="ij")
        centres.append((torch.stack([x, y], -1).flatten(0, 1) + 0.5) * stride)
        strides.append(torch.full_like(centres[-1][:, :1], stride))
    return torch.cat(centres), torch.cat(strides)


def decode(bins: torch.Tensor, centres: torch.Tensor, strides: torch.Tensor) -> torch.Tensor:
    distances = bins.softmax(-1) @ torch.arange(bins.shape[-1], device=bins.device, dtype=bins.dtype) * strides
    return torch.cat([centres - distances[..., :2], centres + distances[..., 2:]], -1)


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

    def flat_outputs(self, features: Sequence[torch.Tensor]) -> FlatOutputs:
        logits, bins = (
            torch.cat(
                [layers(x).permute(0, 2, 3, 1).flatten(1, 2) for layers, x in zip(each, features, strict=True)], 1
            )
            for each in (self.cls_preds, self.reg_preds)
        )
        return FlatOutputs(logits.float(), bins.float().unflatten(2, (4, -1)), *grid(features, self.featmap_strides))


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

    def loss(self, features: Sequence[torch.Tensor], batch: dict[str, Any]) -> dict[str, torch.Tensor]:
        return self.loss_of(self.head_module.flat_outputs(features), batch["bboxes_labels"])

    def loss_of(self, outputs: FlatOutputs, rows: torch.Tensor) -> dict[str, torch.Tensor]:
        """In fixed shapes, reading nothing back. `rows` are (image, label, box), as `stack_samples` pads them."""
        with torch.autocast(rows.device.type, enabled=False):
            logits, bins, centres, strides = outputs
            with torch.no_grad():
                matches = self.assigner.match(decode(bins, centres, strides), logits.sigmoid(), centres, rows)
            centres, strides = centres[matches.priors], strides[matches.priors]
            bins = bins.flatten(0, 1).index_select(0, matches.images * logits.shape[1] + matches.priors)
            sides = torch.cat([centres - matches.boxes[:, :2], matches.boxes[:, 2:] - centres], 1) / strides
            sides = sides.clamp(0, bins.shape[-1] - 1.01)
            each = {"reduction_override": "none"}
            cls = self.loss_cls(logits.flatten(0, 1), matches.scores.flatten(0, 1), **each).view_as(logits)
            box = self.loss_bbox(decode(bins, centres, strides) / strides, matches.boxes / strides, **each)
            dfl = self.loss_dfl(bins.flatten(0, 1), sides.flatten(), **each).view(-1, 4).sum(1)
            # A sum over the images of all processes, as in mmyolo.
            scale = len(logits) * get_world_size() / matches.weights.sum().clamp(min=1)
            return {
                "loss_cls": (cls * matches.labelled).sum() * scale,
                "loss_bbox": (box * matches.weights).sum() * scale,
                "loss_dfl": (dfl * matches.weights).sum() * scale,
            }

    def class_tensors(self) -> list[str]:
        """The names of the tensors that have a row per class."""
        return [
            f"head_module.cls_preds.{level}.2.{name}" for level in range(self.num_levels) for name in ("weight", "bias")
        ]
