"""Binary cross-entropy with the options that the YOLOv7 paper uses and mmyolo lacks, and a focal term."""

import torch
from mmdet.models.losses import reduce_loss
from mmengine.registry import MODELS
from torch import nn
from torch.nn import functional as F


@MODELS.register_module()
class SmoothedBCELoss(nn.Module):
    """`label_smoothing` moves the targets 0 and 1 inwards by half its value each.

    `gamma` makes it a focal loss, in the form for soft targets (Li et al., Generalized Focal Loss, NeurIPS 2020).
    """

    def __init__(
        self,
        loss_weight: float = 1.0,
        label_smoothing: float = 0.0,
        pos_weight: float = 1.0,
        gamma: float = 0.0,
        reduction: str = "mean",
    ) -> None:
        super().__init__()
        self.loss_weight, self.label_smoothing, self.pos_weight = loss_weight, label_smoothing, pos_weight
        self.gamma, self.reduction = gamma, reduction

    def forward(
        self, logits: torch.Tensor, targets: torch.Tensor, reduction_override: str | None = None
    ) -> torch.Tensor:
        targets = targets * (1 - self.label_smoothing) + self.label_smoothing / 2
        pos_weight = logits.new_full((), self.pos_weight)
        losses = F.binary_cross_entropy_with_logits(logits, targets, pos_weight=pos_weight, reduction="none")
        if self.gamma:
            losses = losses * (targets - logits.sigmoid()).abs().clamp(min=1e-12).pow(self.gamma)
        return self.loss_weight * reduce_loss(losses, reduction_override or self.reduction)
