"""YOLOv10l's backbone, which differs from YOLOv8's in its last two stages."""

from typing import Any

from mmengine.registry import MODELS
from mmyolo.models import YOLOv8CSPDarknet
from torch import nn

from rdd.plugin.models.yolov10.blocks import PartialSelfAttention, decoupled_downsample, with_compact_blocks


@MODELS.register_module()
class RDDYOLOv10Backbone(YOLOv8CSPDarknet):
    def build_stage_layer(self, stage_idx: int, setting: list[Any]) -> list[nn.Module]:
        downsample, blocks, *pooling = super().build_stage_layer(stage_idx, setting)
        if stage_idx < 2:
            return [downsample, blocks]
        inputs, outputs = downsample.in_channels, downsample.out_channels
        if not pooling:
            return [decoupled_downsample(inputs, outputs), blocks]
        attention = PartialSelfAttention(outputs)
        return [decoupled_downsample(inputs, outputs), with_compact_blocks(blocks), *pooling, attention]
