"""The blocks that YOLOv10 adds to those of YOLOv8."""

import torch
from mmyolo.models.layers import CSPLayerWithTwoConv
from torch import nn

from rdd.plugin.models.blocks.conv import ConvStyle

HEAD_CHANNELS = 64


def decoupled_downsample(inputs: int, outputs: int, style: ConvStyle) -> nn.Module:
    """The paper's SCDown: one layer changes the channels, another the size."""
    return nn.Sequential(style.conv(inputs, outputs), style.depthwise(outputs, stride=2, act=False))


class CompactInvertedBlock(nn.Module):
    def __init__(self, channels: int, style: ConvStyle) -> None:
        super().__init__()
        wide = 2 * channels
        self.layers = nn.Sequential(
            style.depthwise(channels),
            style.conv(channels, wide),
            style.depthwise(wide),
            style.conv(wide, channels),
            style.depthwise(channels),
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + self.layers(x)


def with_compact_blocks(layer: CSPLayerWithTwoConv, style: ConvStyle) -> CSPLayerWithTwoConv:
    layer.blocks = nn.ModuleList(CompactInvertedBlock(layer.mid_channels, style) for _ in layer.blocks)
    return layer


class SelfAttention(nn.Module):
    """Queries and keys are half as wide as values. A depthwise filter of the values stands for their position."""

    def __init__(self, channels: int, style: ConvStyle) -> None:
        super().__init__()
        self.heads = max(1, channels // HEAD_CHANNELS)
        self.key_width = channels // self.heads // 2
        self.qkv = style.conv(channels, 2 * channels, act=False)
        self.position, self.output = style.depthwise(channels, act=False), style.conv(channels, channels, act=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        width = self.key_width
        joined = self.qkv(x).reshape(x.size(0), self.heads, 4 * width, -1)
        queries, keys, values = joined.split([width, width, 2 * width], dim=2)
        shares = (queries.transpose(2, 3) @ keys / width**0.5).softmax(3)
        attended = values @ shares.transpose(2, 3)
        return self.output(attended.reshape_as(x) + self.position(values.reshape_as(x)))


class PartialSelfAttention(nn.Module):
    """A transformer's block on half of the channels."""

    def __init__(self, channels: int, style: ConvStyle) -> None:
        super().__init__()
        half = channels // 2
        self.main_conv, self.attention = style.conv(channels, channels), SelfAttention(half, style)
        self.feed_forward = nn.Sequential(style.conv(half, channels), style.conv(channels, half, act=False))
        self.final_conv = style.conv(channels, channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        kept, x = self.main_conv(x).chunk(2, dim=1)
        x = x + self.attention(x)
        return self.final_conv(torch.cat([kept, x + self.feed_forward(x)], dim=1))
