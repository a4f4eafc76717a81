"""YOLOv8's boxes, as every runtime computes them."""

import torch
from torch import nn

from rdd.plugin.models.head import cell_centres
from rdd.plugin.models.overrides import overrides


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
            # `runtimes/gating.py` knows a box branch by these four operations, in this order.
            shares = sides.reshape(sides.size(0), 4, self.bins, logits.size(2) * logits.size(3)).softmax(2)
            distances = (shares * self.bin_distances).sum(2)
            centres = cell_centres(logits)
            boxes.append(torch.cat([centres - distances[:, :2], centres + distances[:, 2:]], dim=1) * stride)
            scores.append(logits.flatten(2).sigmoid())
        return torch.cat(boxes, dim=2), torch.cat(scores, dim=2)


class DistanceDecoder(nn.Module):
    """Like AnchorFreeDecoder, for a head that overrides `forward`: it decodes that method's scores and distances."""

    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.head = head

    def forward(self, features: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
        boxes, scores = [], []
        for logits, distances, stride in zip(*self.head(features), self.head.featmap_strides, strict=True):
            centres, sides = cell_centres(logits.float()), distances.float().flatten(2)
            boxes.append(torch.cat([centres - sides[:, :2], centres + sides[:, 2:]], dim=1) * stride)
            scores.append(logits.float().flatten(2).sigmoid())
        return torch.cat(boxes, dim=2), torch.cat(scores, dim=2)


def decoder_of(head: nn.Module) -> nn.Module:
    is_changed = "forward" in overrides(head) or {"forward", "forward_single"} & {*overrides(head.head_module)}
    return DistanceDecoder(head) if is_changed else AnchorFreeDecoder(head)
