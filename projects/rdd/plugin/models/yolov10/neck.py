"""YOLOv10l's neck: YOLOv8's, with the cheaper blocks at strides 16 and 32."""

from mmengine.registry import MODELS
from torch import nn

from rdd.plugin.models.blocks.conv import style_of
from rdd.plugin.models.yolov8.neck import RDDYOLOv8PAFPN
from rdd.plugin.models.yolov10.blocks import decoupled_downsample, with_compact_blocks


@MODELS.register_module()
class RDDYOLOv10PAFPN(RDDYOLOv8PAFPN):
    def build_top_down_layer(self, idx: int) -> nn.Module:
        layer = super().build_top_down_layer(idx)
        return layer if idx == 1 else with_compact_blocks(layer, style_of(self))

    def build_bottom_up_layer(self, idx: int) -> nn.Module:
        return with_compact_blocks(super().build_bottom_up_layer(idx), style_of(self))

    def build_downsample_layer(self, idx: int) -> nn.Module:
        layer = super().build_downsample_layer(idx)
        if idx == 0 or self.downsample_cfg:
            return layer
        return decoupled_downsample(layer.in_channels, layer.out_channels, style_of(self))
