"""Binary cross-entropy with the two options that the YOLOv7 paper uses and mmyolo lacks."""

import torch
from mmengine.registry import MODELS
from torch import nn
from torch.nn import functional as F


@MODELS.register_module()
class SmoothedBCELoss(nn.Module):
    """`label_smoothing` moves the targets 0 and 1 inwards by half its value each."""

    def __init__(self, loss_weight: float = 1.0, label_smoothing: float = 0.0, pos_weight: float = 1.0) -> None:
        super().__init__()
        self.loss_weight, self.label_smoothing, self.pos_weight = loss_weight, label_smoothing, pos_weight

    def forward(self, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        targets = targets * (1 - self.label_smoothing) + self.label_smoothing / 2
        pos_weight = logits.new_full((), self.pos_weight)
        return self.loss_weight * F.binary_cross_entropy_with_logits(logits, targets, pos_weight=pos_weight)
