"""Coordinate Attention (Hou et al., CVPR 2021), with the widths of the ORDDC'2024 YOLOv7 paper."""

import torch
from mmengine.registry import MODELS
from torch import nn


@MODELS.register_module()
class CoordAttention(nn.Module):
    """Weights each activation by what its row and its column hold."""

    def __init__(self, in_channels: int, reduction: int = 32, eps: float = 1e-3, momentum: float = 0.03) -> None:
        super().__init__()
        hidden = max(8, in_channels // reduction)
        self.squeeze = nn.Sequential(
            nn.Conv2d(in_channels, hidden, 1), nn.BatchNorm2d(hidden, eps=eps, momentum=momentum), nn.Hardswish()
        )
        self.row_gate = nn.Conv2d(hidden, in_channels, 1)
        self.column_gate = nn.Conv2d(hidden, in_channels, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        rows, columns = self.gates(x)
        return x * rows * columns

    def attention_weights(self, x: torch.Tensor) -> torch.Tensor:
        return torch.mul(*self.gates(x))

    def gates(self, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        # Rows and columns go through together, because they share the BatchNorm's statistics.
        lines = self.squeeze(torch.cat([x.mean(3), x.mean(2)], dim=2)[..., None])
        rows, columns = lines[:, :, : x.size(2)], lines[:, :, x.size(2) :].transpose(2, 3)
        return self.row_gate(rows).sigmoid(), self.column_gate(columns).sigmoid()
