"""A small head that says, for each cell of the finest level, whether it is road and whether it is cracked."""

from collections.abc import Sequence

import torch
from mmcv.cnn import ConvModule
from mmengine.model import BaseModule
from mmengine.registry import MODELS
from torch import nn
from torch.nn import functional as F

from rdd.plugin.models.blocks.ghost_conv import BATCH_NORM
from rdd.plugin.models.blocks.initial import reset_convolutions

PRIORS = (-1.5, -3.0)  # logits: a cell is neither road nor cracked until something shows that it is


def block(inputs: int, outputs: int, size: int = 1) -> nn.Module:
    return ConvModule(inputs, outputs, size, padding=size // 2, norm_cfg=BATCH_NORM, act_cfg={"type": "ReLU"})


@MODELS.register_module()
class SurfaceHead(BaseModule):
    """Works from the coarsest level down, so that the wide view decides what is road and the fine one what is cracked.

    It reads the backbone's maps beside the neck's, because the neck learns to keep only damage.

    Args:
        in_channels: The channels of each level's two maps together, the finest first. The detector fills this in.
        loss_weight: The weight of the surface losses, relative to the detector's.
        box_weight: The weight of a cell whose target comes from boxes, relative to one with a mask.
    """

    def __init__(
        self, in_channels: Sequence[int], channels: int = 32, loss_weight: float = 4.0, box_weight: float = 0.7
    ) -> None:
        super().__init__()
        self.loss_weight, self.box_weight = loss_weight, box_weight
        self.laterals = nn.ModuleList(block(width, channels) for width in in_channels)
        self.blends = nn.ModuleList(block(channels, channels, 3) for _ in in_channels)
        self.out = nn.Conv2d(channels, len(PRIORS), 1)

    def init_weights(self) -> None:
        reset_convolutions(self.laterals, self.blends)
        # Start from zero, so that the first steps do not disturb a trained detector.
        nn.init.zeros_(self.out.weight)
        self.out.bias.data.copy_(torch.tensor(PRIORS))

    def forward(self, backbone_maps: Sequence[torch.Tensor], neck_maps: Sequence[torch.Tensor]) -> torch.Tensor:
        """Logits of road and of cracked, as (batch, 2, rows, columns)."""
        merged = None
        for level in reversed(range(len(self.laterals))):
            own = self.laterals[level](torch.cat([backbone_maps[level], neck_maps[level]], 1))
            merged = self.blends[level](own if merged is None else own + F.interpolate(merged, scale_factor=2.0))
        return self.out(merged).float()
