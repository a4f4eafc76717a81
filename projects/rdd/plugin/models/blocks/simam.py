"""SimAM, attention without parameters (Yang et al., ICML 2021), as in equation 5 of the RDD-YOLO paper."""

import torch
from mmengine.registry import MODELS
from torch import nn


@MODELS.register_module()
class SimAM(nn.Module):
    """Weights each activation by how far it stands out from its channel.

    `in_channels` is not needed, but backbones pass it to every plug-in.
    """

    def __init__(self, in_channels: int | None = None, e_lambda: float = 1e-4) -> None:
        super().__init__()
        self.e_lambda = e_lambda

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x * self.attention_weights(x)

    def attention_weights(self, x: torch.Tensor) -> torch.Tensor:
        precise = x.float()
        deviation = precise - precise.mean(dim=(2, 3), keepdim=True)
        squared = deviation * deviation
        variance = squared.mean(dim=(2, 3), keepdim=True)
        return torch.sigmoid(squared / (4 * (variance + self.e_lambda)) + 0.5).to(x.dtype)
