"""mmyolo's YOLOv8 head, sized by the class list and safe in mixed precision."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models.losses import DistributionFocalLoss
from mmengine.config import ConfigDict
from mmengine.dist import get_world_size
from mmengine.registry import MODELS
from mmyolo.models import YOLOv8Head, YOLOv8HeadModule
from mmyolo.models.losses import IoULoss
from torch import nn

from rdd.errors import UserError
from rdd.plugin.models.blocks.binary_loss import SmoothedBCELoss
from rdd.plugin.models.blocks.initial import reset_convolutions
from rdd.plugin.models.head import RoadHead
from rdd.plugin.models.overrides import known_base, overrides
from rdd.plugin.models.yolov8.assigner import ThinBoxAssigner
from rdd.plugin.models.yolov8.decoder import decoder_of
from rdd.plugin.models.yolov8.documented_loss import documented_losses
from rdd.plugin.models.yolov8.outputs import FlatOutputs, decode, flattened, grid

# The parts whose arithmetic `mean_losses` relies on, and how mmyolo's loss needs each loss reduced.
FAST_PARTS = {
    "assigner": ThinBoxAssigner,
    "loss_cls": SmoothedBCELoss,
    "loss_bbox": IoULoss,
    "loss_dfl": DistributionFocalLoss,
}
REDUCTIONS = {"loss_cls": "none", "loss_bbox": "sum", "loss_dfl": "mean"}
BUILDING = ("_init_layers", "init_weights", "special_init")
PREDICTING = ("predict", "predict_by_feat", "_bbox_post_process")


@MODELS.register_module()
class RDDYOLOv8HeadModule(YOLOv8HeadModule):
    def init_weights(self, prior_prob: float = 0.01) -> None:
        super().init_weights(prior_prob)
        reset_convolutions(self.cls_preds, self.reg_preds)
        # Upstream starts with boxes 15 cells wide. The finest level then fits nearly every crack best and wins all the
        # targets, so the other two never learn. This bias starts each level's boxes at about five of its own cells.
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
            flattened([layers(x) for layers, x in zip(each, features, strict=True)])
            for each in (self.cls_preds, self.reg_preds)
        )
        return FlatOutputs(logits, bins.unflatten(2, (4, -1)), *grid(features, self.featmap_strides))


@MODELS.register_module()
class RDDYOLOv8Head(RoadHead, YOLOv8Head):
    """With the shipped parts, the loss is one pass in fixed shapes. With any other part, mmyolo's loss is used."""

    train_cfg: ConfigDict
    takes_partial_labels = True

    def __init__(self, classes: Sequence[str], head_module: dict[str, Any], **kwargs: Any) -> None:
        strides = list(head_module.get("featmap_strides", (8, 16, 32)))
        kwargs.setdefault("prior_generator", {"type": "mmdet.MlvlPointGenerator", "offset": 0.5, "strides": strides})
        super().__init__(head_module=dict(head_module, num_classes=len(classes)), **kwargs)
        for name, reduction in REDUCTIONS.items():
            if hasattr(loss := getattr(self, name), "reduction"):
                if kwargs.get(name, {}).get("reduction", reduction) != reduction:
                    raise UserError(f"YOLOv8 divides {name} by its positives itself: leave out its `reduction`.")
                loss.reduction = reduction

    def special_init(self) -> None:
        if self.train_cfg:
            assigner = dict(self.train_cfg["assigner"], num_classes=self.num_classes)
            self.train_cfg = ConfigDict(self.train_cfg, assigner=assigner)
        super().special_init()

    @property
    def slow_because(self) -> str:  # type: ignore[override]
        for name, kind in FAST_PARTS.items():
            if known_base(type(part := getattr(self, name, None))) is not kind:
                return f"{name} is {type(part).__name__}"
        for part in (self, self.head_module, self.bbox_coder, *(getattr(self, name) for name in FAST_PARTS)):
            if changed := overrides(part, apart_from=(*BUILDING, *PREDICTING)):
                return f"{type(part).__name__} overrides {changed[0]}"
        if not hasattr(self.head_module, "flat_outputs"):
            return f"head_module is {type(self.head_module).__name__}"
        if self.prior_generator.offset != 0.5 or overrides(self.prior_generator):
            return "prior_generator is not the usual one"
        return ""

    @property
    def has_fixed_shapes(self) -> bool:  # type: ignore[override]
        return not self.slow_because

    @property
    def distillation_grid(self) -> Any:
        """The strides and bins that student and teacher must share.

        False if the head's layers are not used unchanged.
        """
        is_plain = hasattr(self.head_module, "flat_outputs") and not overrides(self.head_module, BUILDING)
        return is_plain and (tuple(self.featmap_strides), self.head_module.reg_max)

    def loss(self, features: Sequence[torch.Tensor], batch: Any) -> dict[str, torch.Tensor]:
        if not isinstance(batch, dict):
            raise UserError("This head takes its boxes as one table: keep the `collate_fn` of the base config.")
        if self.slow_because:
            return documented_losses(self, features, batch)
        outputs, rows = (
            self.head_module.flat_outputs(features),
            batch["padded" if "padded" in batch else "bboxes_labels"],
        )
        with torch.autocast(rows.device.type, enabled=False):
            losses, positives = self.mean_losses(outputs, rows)
            if "distil" in batch:
                losses |= batch["distil"](outputs, features, positives)
        return self.summed(losses, len(outputs.logits))

    def summed(self, means: dict[str, torch.Tensor], images: int) -> dict[str, torch.Tensor]:
        return {name: loss * (images * get_world_size()) for name, loss in means.items()}

    def mean_losses(self, outputs: FlatOutputs, rows: torch.Tensor) -> tuple[dict[str, torch.Tensor], torch.Tensor]:
        """The mean losses and their divisor, in fixed shapes and without a read-back.

        `rows` are (image, label, box).
        """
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
        return decoder_of(self)

    def class_tensors(self) -> list[str]:
        return [
            f"head_module.cls_preds.{level}.2.{name}" for level in range(self.num_levels) for name in ("weight", "bias")
        ]
