"""The blocks of GELAN."""

import torch
from mmdet.models.layers import CSPLayer
from mmyolo.models.layers import RepVGGBlock
from torch import nn

from rdd.plugin.models.blocks.conv import ConvStyle


def reparameterised_csp(channels: int, depth: int, style: ConvStyle) -> CSPLayer:
    """Each bottleneck starts with a 3 x 3 and a 1 x 1 branch, which an export folds into one."""
    layer = CSPLayer(channels, channels, num_blocks=depth, **style._asdict())
    for block in layer.blocks:
        block.conv1 = RepVGGBlock(channels // 2, channels // 2, **style._asdict(), use_bn_first=False)
    return layer


class GELANBlock(nn.Module):
    """Half of the hidden channels pass through two CSP layers in turn. All intermediate outputs are concatenated."""

    def __init__(self, inputs: int, outputs: int, hidden: int, depth: int, style: ConvStyle) -> None:
        super().__init__()
        half = hidden // 2
        self.main_conv = style.conv(inputs, hidden)
        self.first = nn.Sequential(reparameterised_csp(half, depth, style), style.conv(half, half, 3))
        self.second = nn.Sequential(reparameterised_csp(half, depth, style), style.conv(half, half, 3))
        self.final_conv = style.conv(2 * hidden, outputs)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.main_conv(x)
        first = self.first(x.chunk(2, dim=1)[1])
        return self.final_conv(torch.cat([x, first, self.second(first)], dim=1))


class PooledDownsample(nn.Module):
    """The paper's ADown: after smoothing, half of the channels shrink by a convolution and half by their maximum."""

    def __init__(self, channels: int, style: ConvStyle) -> None:
        super().__init__()
        half = channels // 2
        self.smooth, self.pool = nn.AvgPool2d(2, stride=1), nn.MaxPool2d(3, stride=2, padding=1)
        self.strided_conv, self.pooled_conv = style.conv(half, half, 3, stride=2), style.conv(half, half)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        strided, pooled = self.smooth(x).chunk(2, dim=1)
        return torch.cat([self.strided_conv(strided), self.pooled_conv(self.pool(pooled))], dim=1)
