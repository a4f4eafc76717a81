"""YOLOv8's boxes, as every runtime computes them."""

import torch
from torch import nn

from rdd.plugin.models.head import cell_centres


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
