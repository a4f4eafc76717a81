"""A detector as every runtime and export runs it: pixels in, boxes and scores out, at any shape."""

import torch
from mmyolo.models import YOLOv5Head, YOLOv8HeadModule
from mmyolo.models.task_modules import YOLOv5BBoxCoder
from torch import nn

from rdd.errors import UserError
from rdd.inference.letterbox import STRIDE
from rdd.plugin.export.folding import fold


def cell_centres(level: torch.Tensor) -> torch.Tensor:
    """x and y of each cell's centre, in cells, as (1, 2, cells).

    Counted from the feature map itself: in a trace, `arange` would fix the device.
    """
    ones = torch.ones_like(level[:1, :1])
    return torch.cat([ones.cumsum(3), ones.cumsum(2)], dim=1).flatten(2) - 0.5


class AnchorFreeDecoder(nn.Module):
    """YOLOv8: each cell gives a distribution over the distance to each side of its box."""

    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        layers = head.head_module
        self.classify, self.regress = layers.cls_preds, layers.reg_preds
        self.strides, self.bins = list(layers.featmap_strides), layers.reg_max
        self.register_buffer("bin_distances", torch.arange(float(self.bins)).view(-1, 1))

    def forward(self, features: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        boxes, scores = [], []
        for feature, classify, regress, stride in zip(features, self.classify, self.regress, self.strides, strict=True):
            logits, sides = classify(feature).float(), regress(feature).float()
            # No size is left to be inferred, since a runtime may skip this branch by giving it no images.
            shares = sides.reshape(sides.size(0), 4, self.bins, logits.size(2) * logits.size(3)).softmax(2)
            distances = (shares * self.bin_distances).sum(2)
            centres = cell_centres(logits)
            boxes.append(torch.cat([centres - distances[:, :2], centres + distances[:, 2:]], dim=1) * stride)
            scores.append(logits.flatten(2).sigmoid())
        return torch.cat(boxes, dim=2), torch.cat(scores, dim=2)


class AnchorDecoder(nn.Module):
    """YOLOv5 and YOLOv7: each cell shifts and scales its anchors, and scores them by objectness times class."""

    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.layers, self.strides = head.head_module, list(head.featmap_strides)
        corners = torch.stack(list(head.prior_generator.base_anchors)).float()
        self.register_buffer("anchor_sizes", (corners[..., 2:] - corners[..., :2])[..., None])

    def forward(self, features: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        boxes, scores = [], []
        for level, outputs in enumerate(zip(*self.layers(features), strict=True)):
            classes, shapes, objectness = (self.by_anchor(output.float().sigmoid()) for output in outputs)
            centres = (shapes[:, :, :2] * 2 - 1 + cell_centres(outputs[0].float())) * self.strides[level]
            halves = shapes[:, :, 2:] * shapes[:, :, 2:] * (2 * self.anchor_sizes[level])
            boxes.append(torch.cat([centres - halves, centres + halves], dim=2).transpose(1, 2).flatten(2))
            scores.append((classes * objectness).transpose(1, 2).flatten(2))
        return torch.cat(boxes, dim=2), torch.cat(scores, dim=2)

    def by_anchor(self, output: torch.Tensor) -> torch.Tensor:
        """(batch, anchors x values, height, width) as (batch, anchors, values, cells)."""
        anchors = self.layers.num_base_priors
        return output.reshape(output.size(0), anchors, int(output.size(1)) // anchors, -1)


class DeployedNetwork(nn.Module):
    """Takes letterboxed RGB as uint8 (batch, height, width, 3).

    Gives boxes (batch, 4, N), as x1, y1, x2, y2 in its input's pixels, and scores (batch, classes, N).
    """

    def __init__(self, detector: nn.Module) -> None:
        super().__init__()
        example = torch.zeros(1, 3, 2 * STRIDE, 2 * STRIDE)
        decoder = _decoder_for(detector.bbox_head)
        _check_preprocessing(detector.data_preprocessor)
        folded = fold(detector, example)
        self.backbone, self.neck, self.decoder = folded.backbone, folded.neck, decoder(folded.bbox_head)
        self.eval()

    def forward(self, images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.decoder(self.neck(self.backbone(images.permute(0, 3, 1, 2).float() / 255)))


def _check_preprocessing(preprocessor: nn.Module) -> None:
    bgr = torch.tensor([10, 20, 30], dtype=torch.uint8).view(3, 1, 1)
    if not torch.allclose(preprocessor({"inputs": [bgr]})["inputs"][0, :, 0, 0], bgr.flatten().flip(0) / 255):
        raise UserError(
            "The model's data_preprocessor does not give RGB in 0 to 1, which is what every runtime feeds it: "
            "normalise inside the backbone, or run this model with mmdet's DetInferencer."
        )


def _decoder_for(head: nn.Module) -> type[AnchorFreeDecoder | AnchorDecoder]:
    if isinstance(head, YOLOv5Head) and max(head.featmap_strides) <= STRIDE:
        if isinstance(head.head_module, YOLOv8HeadModule):
            return AnchorFreeDecoder
        if isinstance(head.bbox_coder, YOLOv5BBoxCoder):
            return AnchorDecoder
    raise UserError(
        f"{type(head).__name__} is not a YOLOv5, v7 or v8 head of stride {STRIDE} or less: "
        "run this model with mmdet's DetInferencer."
    )
