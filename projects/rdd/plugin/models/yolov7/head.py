"""mmyolo's YOLOv5 and YOLOv7 heads, sized by the class list and with their anchors among their weights."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from mmengine.registry import MODELS
from mmyolo.models import YOLOv5Head, YOLOv5HeadModule, YOLOv7Head, YOLOv7HeadModule
from torch import nn

from rdd.plugin.models.head import CERTAIN, RoadHead
from rdd.plugin.models.yolov7.anchors import fit_anchors, matched_share
from rdd.plugin.models.yolov7.decoder import AnchorDecoder

# The loss weights of YOLOv5 and YOLOv7 are quoted for these, and scale from there.
COCO_CLASSES, COCO_AREA = 80, 640 * 640


def spare_regions(regions: torch.Tensor, height: int, loss: nn.Module, arguments: Any) -> tuple[torch.Tensor, ...]:
    """Ignores objectness outside the labelled boxes, in regions where any class is unlabelled."""
    logits, targets = arguments
    spared = torch.zeros_like(targets, dtype=torch.bool)
    cells = (regions[:, 2:] * logits.shape[2] / height).round().long()
    for image, (x1, y1, x2, y2) in zip(regions[:, 0].long().tolist(), cells.tolist(), strict=True):
        spared[image, :, y1:y2, x1:x2] = True
    return logits.masked_fill(spared & (targets == 0), -CERTAIN), targets


@MODELS.register_module()
class RDDYOLOv5HeadModule(YOLOv5HeadModule):
    def forward_single(self, *args: Any) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        classes, boxes, objectness = super().forward_single(*args)
        # A single class gets no loss, so its untrained output would scale every score down.
        return classes * 0 + CERTAIN if self.num_classes == 1 else classes, boxes, objectness


@MODELS.register_module()
class RDDYOLOv7HeadModule(RDDYOLOv5HeadModule, YOLOv7HeadModule):
    pass


@MODELS.register_module()
class RDDYOLOv5Head(RoadHead, YOLOv5Head):
    """`anchors` are widths and heights in pixels, per level. Loaded weights bring their own."""

    outputs_before_classes = 5
    takes_partial_labels = True

    def __init__(
        self,
        classes: Sequence[str],
        anchors: Sequence[Sequence[Sequence[float]]],
        head_module: dict[str, Any],
        min_matched_share: float = 0.98,
        **kwargs: Any,
    ) -> None:
        sizes = [[tuple(size) for size in level] for level in anchors]
        strides = head_module.get("featmap_strides", (8, 16, 32))
        super().__init__(
            head_module=dict(head_module, num_classes=len(classes), num_base_priors=len(sizes[0])),
            prior_generator={"type": "mmdet.YOLOAnchorGenerator", "base_sizes": sizes, "strides": strides},
            **kwargs,
        )
        self.min_matched_share = min_matched_share
        self.register_buffer("anchors", torch.tensor(sizes, dtype=torch.float32))

    def set_anchors(self, anchors: torch.Tensor) -> None:
        """Sets the anchors in all three places where upstream keeps them."""
        self.anchors.copy_(anchors.view_as(self.anchors))
        self.priors_base_sizes.copy_(self.anchors / self.anchors.new_tensor(self.featmap_strides)[:, None, None])
        self.prior_generator.base_sizes = [[tuple(size) for size in level] for level in self.anchors.tolist()]
        self.prior_generator.base_anchors = self.prior_generator.gen_base_anchors()
        self.featmap_sizes = None  # drops the cached grid

    def fit_to_boxes(self, sizes: np.ndarray) -> str:
        """Fits new anchors if too few boxes match the current ones. Returns a line for the log."""
        share = matched_share(sizes, self.anchors.cpu().numpy().reshape(-1, 2), self.prior_match_thr)
        message = f"The anchors match {share:.1%} of the boxes"
        if share < self.min_matched_share:
            fitted = fit_anchors(sizes, self.anchors.numel() // 2, self.prior_match_thr)
            if (fitted_share := matched_share(sizes, fitted, self.prior_match_thr)) > share:
                self.set_anchors(torch.from_numpy(fitted))
                listed = ", ".join(f"{width:.0f}x{height:.0f}" for width, height in fitted)
                message += f"; fitted new ones that match {fitted_share:.1%}: {listed}"
        return f"{message}."

    def decoder(self) -> nn.Module:
        return AnchorDecoder(self)

    def loss(self, features: Any, batch: Any) -> dict[str, torch.Tensor]:
        if not isinstance(batch, dict) or "padded" not in batch:
            return super().loss(features, batch)
        regions = batch["padded"][batch["padded"][:, 1] < 0]
        spare = partial(spare_regions, regions, batch["img_metas"][0]["batch_input_shape"][0])
        with self.loss_obj.register_forward_pre_hook(spare):
            return super().loss(features, batch)

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        super()._load_from_state_dict(*args, **kwargs)
        self.set_anchors(self.anchors)

    def loss_by_feat(self, *outputs: Any, **kwargs: Any) -> dict[str, torch.Tensor]:
        losses = super().loss_by_feat(*outputs, **kwargs)
        area = outputs[0][0].shape[2:].numel() * self.featmap_strides[0] ** 2
        scales = {"loss_cls": self.num_classes / COCO_CLASSES, "loss_obj": area / COCO_AREA}
        return {name: loss * scales.get(name, 1) for name, loss in losses.items()}

    def class_tensors(self) -> list[str]:
        return [
            f"head_module.convs_pred.{level}.{name}" for level in range(self.num_levels) for name in ("weight", "bias")
        ]


@MODELS.register_module()
class RDDYOLOv7Head(RDDYOLOv5Head, YOLOv7Head):
    def class_tensors(self) -> list[str]:
        names = ("1.weight", "1.bias", "2.implicit")
        return [f"head_module.convs_pred.{level}.{name}" for level in range(self.num_levels) for name in names]
