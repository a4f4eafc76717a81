"""mmyolo's YOLOv5 and YOLOv7 heads, sized by the class list and with their anchors among their weights."""

from collections.abc import Sequence
from typing import Any

import torch
from mmengine.registry import MODELS
from mmyolo.models import YOLOv5Head, YOLOv5HeadModule, YOLOv7Head, YOLOv7HeadModule

from rdd.plugin.models.head import FullPrecisionHead

# The loss weights of YOLOv5 and YOLOv7 are quoted for these, and scale from there.
COCO_CLASSES, COCO_AREA = 80, 640 * 640
CERTAIN = 20.0  # a logit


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
class RDDYOLOv5Head(FullPrecisionHead, YOLOv5Head):
    """`anchors` are widths and heights in pixels, per level. Loaded weights bring their own."""

    outputs_before_classes = 5

    def __init__(
        self,
        classes: Sequence[str],
        anchors: Sequence[Sequence[Sequence[float]]],
        head_module: dict[str, Any],
        **kwargs: Any,
    ) -> None:
        sizes = [[tuple(size) for size in level] for level in anchors]
        strides = head_module.get("featmap_strides", (8, 16, 32))
        super().__init__(
            head_module=dict(head_module, num_classes=len(classes), num_base_priors=len(sizes[0])),
            prior_generator={"type": "mmdet.YOLOAnchorGenerator", "base_sizes": sizes, "strides": strides},
            **kwargs,
        )
        self.register_buffer("anchors", torch.tensor(sizes, dtype=torch.float32))

    def set_anchors(self, anchors: torch.Tensor) -> None:
        """Upstream keeps them in three places."""
        self.anchors.copy_(anchors.view_as(self.anchors))
        self.priors_base_sizes.copy_(self.anchors / self.anchors.new_tensor(self.featmap_strides)[:, None, None])
        self.prior_generator.base_sizes = [[tuple(size) for size in level] for level in self.anchors.tolist()]
        self.prior_generator.base_anchors = self.prior_generator.gen_base_anchors()
        self.featmap_sizes = None  # drops the cached grid

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        super()._load_from_state_dict(*args, **kwargs)
        self.set_anchors(self.anchors)

    def loss_by_feat(self, *outputs: Any, **kwargs: Any) -> dict[str, torch.Tensor]:
        losses = super().loss_by_feat(*outputs, **kwargs)
        area = outputs[0][0].shape[2:].numel() * self.featmap_strides[0] ** 2
        scales = {"loss_cls": self.num_classes / COCO_CLASSES, "loss_obj": area / COCO_AREA}
        return {name: loss * scales.get(name, 1) for name, loss in losses.items()}

    def class_tensors(self) -> list[str]:
        """The names of the tensors that have a row per class."""
        return [
            f"head_module.convs_pred.{level}.{name}" for level in range(self.num_levels) for name in ("weight", "bias")
        ]


@MODELS.register_module()
class RDDYOLOv7Head(RDDYOLOv5Head, YOLOv7Head):
    def class_tensors(self) -> list[str]:
        names = ("1.weight", "1.bias", "2.implicit")
        return [f"head_module.convs_pred.{level}.{name}" for level in range(self.num_levels) for name in names]
