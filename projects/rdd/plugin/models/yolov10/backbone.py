"""YOLOv10l's backbone, which differs from YOLOv8's in its last two stages."""

from typing import Any

from mmengine.registry import MODELS
from mmyolo.models import YOLOv8CSPDarknet
from torch import nn

from rdd.plugin.models.blocks.conv import style_of
from rdd.plugin.models.yolov10.blocks import PartialSelfAttention, decoupled_downsample, with_compact_blocks


@MODELS.register_module()
class RDDYOLOv10Backbone(YOLOv8CSPDarknet):
    def build_stage_layer(self, stage_idx: int, setting: list[Any]) -> list[nn.Module]:
        downsample, blocks, *pooling = super().build_stage_layer(stage_idx, setting)
        if stage_idx < 2:
            return [downsample, blocks]
        channels, style = downsample.out_channels, style_of(self)
        downsample = decoupled_downsample(downsample.in_channels, channels, style)
        if not pooling:
            return [downsample, blocks]
        return [downsample, with_compact_blocks(blocks, style), *pooling, PartialSelfAttention(channels, style)]
