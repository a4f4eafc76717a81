"""YOLOv9c's backbone."""

from typing import ClassVar

from mmengine.registry import MODELS
from mmyolo.models import YOLOv8CSPDarknet
from mmyolo.models.layers import SPPFBottleneck
from mmyolo.models.utils import make_divisible, make_round
from torch import nn

from rdd.plugin.models.blocks.conv import style_of
from rdd.plugin.models.yolov9.blocks import GELANBlock, PooledDownsample


@MODELS.register_module()
class RDDYOLOv9Backbone(YOLOv8CSPDarknet):
    # A stage's channels: in, out, and hidden in its block. The last output is `last_stage_out_channels`.
    arch_settings: ClassVar = {"P5": [[64, 256, 128], [256, 512, 256], [512, 512, 512], [512, None, 512]]}

    def build_stage_layer(self, stage_idx: int, setting: list[int]) -> list[nn.Module]:
        inputs, outputs, hidden = (make_divisible(channels, self.widen_factor) for channels in setting)
        depth, style = make_round(1, self.deepen_factor), style_of(self)
        if stage_idx == 0:
            return [style.conv(inputs, hidden, 3, stride=2), GELANBlock(hidden, outputs, hidden, depth, style)]
        stage = [PooledDownsample(inputs, style), GELANBlock(inputs, outputs, hidden, depth, style)]
        if stage_idx == self.num_stages - 1:
            stage.append(SPPFBottleneck(outputs, outputs, **style._asdict()))  # it computes the paper's SPP-ELAN
        return stage
