"""mmyolo's YOLOv8 head, sized by the class list and safe in mixed precision."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.config import ConfigDict
from mmengine.dist import get_world_size
from mmengine.registry import MODELS
from mmyolo.models import YOLOv8Head, YOLOv8HeadModule
from torch import nn

from rdd.errors import UserError
from rdd.plugin.models.blocks.initial import reset_convolutions
from rdd.plugin.models.head import RoadHead
from rdd.plugin.models.yolov8.assigner import ThinBoxAssigner
from rdd.plugin.models.yolov8.decoder import AnchorFreeDecoder
from rdd.plugin.models.yolov8.outputs import FlatOutputs, decode, grid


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
class RDDYOLOv8Head(RoadHead, YOLOv8Head):
    train_cfg: ConfigDict

    def __init__(self, classes: Sequence[str], head_module: dict[str, Any], **kwargs: Any) -> None:
        super().__init__(head_module=dict(head_module, num_classes=len(classes)), **kwargs)

    def special_init(self) -> None:
        if self.train_cfg:
            assigner = dict(self.train_cfg["assigner"], num_classes=self.num_classes)
            self.train_cfg = ConfigDict(self.train_cfg, assigner=assigner)
        super().special_init()
        # Any other assigner goes through mmyolo's loss.
        self.has_fixed_shapes = self.takes_partial_labels = isinstance(getattr(self, "assigner", None), ThinBoxAssigner)
        self.distillation_grid = self.has_fixed_shapes and (tuple(self.featmap_strides), self.head_module.reg_max)

    def loss(self, features: Sequence[torch.Tensor], batch: Any) -> dict[str, torch.Tensor]:
        if not self.has_fixed_shapes:
            return super().loss(features, batch)
        if not isinstance(batch, dict):
            raise UserError("This head takes its boxes as one table: keep the `collate_fn` of the base config.")
        outputs, rows = (
            self.head_module.flat_outputs(features),
            batch["padded" if "padded" in batch else "bboxes_labels"],
        )
        with torch.autocast(rows.device.type, enabled=False):
            losses, positives = self.mean_losses(outputs, rows)
            if "distil" in batch:
                losses |= batch["distil"](outputs, features, positives)
        return {name: loss * (len(outputs.logits) * get_world_size()) for name, loss in losses.items()}

    def mean_losses(self, outputs: FlatOutputs, rows: torch.Tensor) -> tuple[dict[str, torch.Tensor], torch.Tensor]:
        """And their divisor. In fixed shapes, reading nothing back. `rows` are (image, label, box)."""
        logits, bins, centres, strides = outputs
        with torch.no_grad():
            pairs = self.assigner.match(decode(bins, centres, strides), logits.sigmoid(), centres, rows)
        centres, strides = centres[pairs.priors], strides[pairs.priors]
        bins = bins.flatten(0, 1).index_select(0, pairs.images * logits.shape[1] + pairs.priors)
        sides = torch.cat([centres - pairs.boxes[:, :2], pairs.boxes[:, 2:] - centres], 1) / strides
        each = {"reduction_override": "none"}
        cls = self.loss_cls(logits.flatten(0, 1), pairs.scores.flatten(0, 1), **each).view_as(logits)
        box = self.loss_bbox(decode(bins, centres, strides) / strides, pairs.boxes / strides, **each)
        dfl = self.loss_dfl(bins.flatten(0, 1), sides.clamp(0, bins.shape[-1] - 1.01).flatten(), **each)
        sums = {
            "loss_cls": cls * pairs.labelled,
            "loss_bbox": box.flatten() * pairs.weights,
            "loss_dfl": dfl.view(-1, 4) * pairs.weights[:, None],
        }
        positives = pairs.weights.sum().clamp(min=1)
        return {name: terms.sum() / positives for name, terms in sums.items()}, positives

    def decoder(self) -> nn.Module:
        return AnchorFreeDecoder(self)

    def class_tensors(self) -> list[str]:
        return [
            f"head_module.cls_preds.{level}.2.{name}" for level in range(self.num_levels) for name in ("weight", "bias")
        ]
