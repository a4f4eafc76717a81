"""A YOLO detector that also measures the road."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.dist import get_world_size
from mmengine.registry import MODELS
from mmyolo.models import YOLODetector
from torch import nn
from torch.nn import functional as F

from rdd.classes import RDD_CLASSES, is_crack, is_kind_of_pothole
from rdd.errors import UserError
from rdd.inference.letterbox import STRIDE
from rdd.plugin.models.yolov8.surface_loss import Targets, cross_entropies, from_masks, outside_boxes, span_loss
from rdd.surface import mask_meanings


class Features(tuple[torch.Tensor, ...]):
    """The neck's maps, with those of the backbone that they were made from."""

    backbone: Sequence[torch.Tensor]


@MODELS.register_module()
class SurfaceYOLODetector(YOLODetector):
    """mmyolo's detector, with a surface head beside the box head.

    Args:
        surface_head: Its config. With None this is a plain YOLODetector.
        frozen_detector: Only the surface head learns, and the boxes stay as they are.
        norm_eval: The detector keeps its BatchNorm statistics, which suits a short run with small batches.
    """

    surface_head: Any

    def __init__(
        self,
        *,
        surface_head: dict[str, Any] | None = None,
        frozen_detector: bool = False,
        norm_eval: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if frozen_detector and not surface_head:
            raise UserError("model.frozen_detector leaves nothing to train without a surface_head: leave it out.")
        if frozen_detector:
            self.requires_grad_(False)
        self.is_frozen = frozen_detector
        norms = [layer for layer in self.modules() if isinstance(layer, nn.BatchNorm2d) and norm_eval]
        self.kept_in_eval = [self.backbone, self.neck, self.bbox_head] if frozen_detector else norms
        self.surface_head = surface_head and MODELS.build(surface_head, default_args={"in_channels": self.widths()})
        classes = kwargs["bbox_head"].get("classes", RDD_CLASSES)
        self.has_crack_class = any(map(is_crack, classes))
        is_damage = [is_crack(name) or is_kind_of_pothole(name) for name in classes]
        self.register_buffer("is_damage", torch.tensor(is_damage), persistent=False)
        self.register_buffer("mask_meanings", torch.from_numpy(mask_meanings()), persistent=False)

    @torch.no_grad()
    def widths(self) -> list[int]:
        """The channels of the maps that the surface head reads. Running the network finds them for any backbone."""
        self.eval()
        backbone = self.backbone(torch.zeros(1, 3, 2 * STRIDE, 2 * STRIDE))
        widths = [first.shape[1] + second.shape[1] for first, second in zip(backbone, self.neck(backbone), strict=True)]
        self.train()
        return widths

    def train(self, mode: bool = True) -> nn.Module:
        super().train(mode)
        for part in self.kept_in_eval:
            part.eval()
        return self

    def extract_feat(self, batch_inputs: torch.Tensor) -> Features:
        backbone = self.backbone(batch_inputs)
        features = Features(self.neck(backbone))
        features.backbone = backbone
        return features

    def surface_logits(self, features: Sequence[torch.Tensor]) -> torch.Tensor:
        if not isinstance(features, Features):
            raise UserError("The surface head needs the parent's `extract_feat`: return its result as it is.")
        return self.surface_head(features.backbone, features)

    def _forward(self, batch_inputs: torch.Tensor, batch_data_samples: Any = None) -> tuple[Any, ...]:
        """The box head's outputs, and then the surface's logits."""
        features = self.extract_feat(batch_inputs)
        return *self.bbox_head(features), *([self.surface_logits(features)] if self.surface_head else [])

    def predict(self, batch_inputs: torch.Tensor, batch_data_samples: list[Any], rescale: bool = True) -> list[Any]:
        """Each sample also gets `pred_surface`: the probabilities (2, rows, columns) over the padded input."""
        features = self.extract_feat(batch_inputs)
        found = self.bbox_head.predict(features, batch_data_samples, rescale=rescale)
        if self.surface_head:
            for sample, surface in zip(batch_data_samples, self.surface_logits(features).sigmoid(), strict=True):
                sample.pred_surface = surface
        return self.add_pred_to_datasample(batch_data_samples, found)

    def loss(self, batch_inputs: torch.Tensor, batch_data_samples: Any) -> dict[str, torch.Tensor]:
        features = self.extract_feat(batch_inputs)
        losses = {} if self.is_frozen else self.bbox_head.loss(features, batch_data_samples)
        if not self.surface_head:
            return losses
        if not isinstance(batch_data_samples, dict):
            raise UserError("The surface head takes its labels as tables: keep the `collate_fn` of the base config.")
        logits = self.surface_logits(features)
        with torch.autocast(logits.device.type, enabled=False):
            road, cracked = self.surface_losses(logits, batch_data_samples, batch_inputs.shape[2] / logits.shape[2])
        # A sum over the images, like the box head's.
        weight = self.surface_head.loss_weight * len(logits) * get_world_size()
        return losses | {"loss_road": weight * road, "loss_cracked": weight * cracked}

    def surface_losses(self, logits: torch.Tensor, batch: dict[str, Any], stride: float) -> Sequence[torch.Tensor]:
        nothing = torch.zeros_like(logits)
        targets = Targets(nothing, nothing)
        if "surface_masks" in batch:
            targets = from_masks(batch["surface_masks"], self.mask_meanings, logits.shape[2:])
        if taught := batch.get("surface_taught"):
            targets = targets.filled(
                *(F.interpolate(each, logits.shape[2:]) for each in (taught.values, taught.weights))
            )
            if taught.knows_cracking:
                return cross_entropies(logits, targets)
        rows = batch["padded" if "padded" in batch else "bboxes_labels"]
        images, labels, boxes = rows[:, 0].long(), rows[:, 1].long(), rows[:, 2:] / stride
        # A negative label is a region in which that class was not labelled.
        boxes = boxes * self.is_damage[torch.maximum(labels, ~labels), None]
        unknown, weight = 1 - targets.weights[:, 1], self.surface_head.box_weight
        sound = outside_boxes(images, boxes, unknown) * (weight if self.has_crack_class else 0)
        road, cracked = cross_entropies(logits, targets.filled(nothing, torch.stack([nothing[:, 0], sound], 1)))
        return road, cracked + weight * span_loss(logits[:, 1], unknown, images, boxes * (labels >= 0)[:, None])
