"""YOLOv9c's neck: the paths of YOLOv8's, through GELAN's blocks."""

from mmengine.registry import MODELS
from mmyolo.models.utils import make_divisible, make_round
from torch import nn

from rdd.plugin.models.blocks.conv import style_of
from rdd.plugin.models.yolov8.neck import RDDYOLOv8PAFPN
from rdd.plugin.models.yolov9.blocks import GELANBlock, PooledDownsample


@MODELS.register_module()
class RDDYOLOv9PAFPN(RDDYOLOv8PAFPN):
    def build_top_down_layer(self, idx: int) -> nn.Module:
        return self.block(self.out_channels[idx] + self.in_channels[idx - 1], self.out_channels[idx - 1])

    def build_bottom_up_layer(self, idx: int) -> nn.Module:
        return self.block(self.out_channels[idx] + self.out_channels[idx + 1], self.out_channels[idx + 1])

    def build_downsample_layer(self, idx: int) -> nn.Module:
        if self.downsample_cfg:
            return super().build_downsample_layer(idx)
        return PooledDownsample(make_divisible(self.out_channels[idx], self.widen_factor), style_of(self))

    def block(self, inputs: int, outputs: int) -> nn.Module:
        inputs, outputs = (make_divisible(channels, self.widen_factor) for channels in (inputs, outputs))
        return GELANBlock(inputs, outputs, outputs, make_round(self.num_csp_blocks, self.deepen_factor), style_of(self))
