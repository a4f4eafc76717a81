"""YOLOv8's loss through mmyolo's documented calls, for a head that has a user's own parts."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import torch
from torch import nn

from rdd.plugin.models.head import CERTAIN
from rdd.plugin.models.overrides import known_base
from rdd.plugin.models.yolov8.outputs import FlatOutputs, flattened, grid


def documented_losses(head: Any, features: Sequence[torch.Tensor], batch: dict[str, Any]) -> dict[str, torch.Tensor]:
    """mmyolo's losses, with hooks for what they lack: regions in which a class is not labelled, and a teacher."""
    centres, strides = grid(features, head.featmap_strides)
    rows, positives = batch.get("padded", batch["bboxes_labels"]), [centres.new_ones(())]

    def spare_regions(loss: nn.Module, arguments: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        logits, targets, *rest = arguments
        by_prior = targets.view(len(features[0]), len(centres), -1)
        positives[0] = targets.sum().clamp(min=1)
        spared = unlabelled(rows[rows[:, 1] < 0], centres, by_prior) & (by_prior.sum(2, keepdim=True) == 0)
        return logits.masked_fill(spared.view_as(logits), -CERTAIN), targets, *rest

    outputs = head(features)
    with ExitStack() as hooks:
        hooks.enter_context(head.loss_cls.register_forward_pre_hook(spare_regions))
        if known_base(type(head.loss_bbox)).__module__.startswith("mmdet."):
            hooks.enter_context(head.loss_bbox.register_forward_pre_hook(weight_per_corner, with_kwargs=True))
        losses = head.loss_by_feat(*outputs, batch["bboxes_labels"], batch["img_metas"])
    if "distil" in batch:
        flat = FlatOutputs(flattened(outputs[0]), torch.cat(outputs[2], 1).float(), centres, strides)
        with torch.autocast(rows.device.type, enabled=False):
            losses |= head.summed(batch["distil"](flat, features, positives[0]), len(flat.logits))
    return losses


def unlabelled(regions: torch.Tensor, centres: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """For each image, prior and class, whether it lies in one of the regions."""
    spared = torch.zeros_like(like, dtype=torch.bool)
    for (image, label), box in zip(regions[:, :2].long().tolist(), regions[:, 2:], strict=True):
        spared[image, :, ~label] |= ((centres > box[:2]) & (centres < box[2:])).all(1)
    return spared


def weight_per_corner(loss: nn.Module, arguments: Any, keywords: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """mmdet's box losses take a weight of the boxes' shape, where mmyolo gives a column."""
    if keywords.get("weight") is not None:
        keywords["weight"] = keywords["weight"].reshape(len(arguments[0]), -1).expand_as(arguments[0])
    return arguments, keywords
