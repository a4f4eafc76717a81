"""YOLOv8's neck, with its resampling layers and attention chosen by config."""

from typing import Any

from mmengine.registry import MODELS
from mmyolo.models import YOLOv8PAFPN
from mmyolo.models.utils import make_divisible
from torch import nn

Layer = dict[str, Any] | None


@MODELS.register_module()
class RDDYOLOv8PAFPN(YOLOv8PAFPN):
    """With no layer given it is mmyolo's neck, and takes its checkpoints.

    Args:
        upsample_cfg: Replaces nearest-neighbour upsampling.
        downsample_cfg: Replaces the two stride-2 convolutions; it gets ConvModule's arguments.
        attention_cfg: Follows each output; it gets `in_channels`.
    """

    def __init__(
        self,
        *args: Any,
        upsample_cfg: Layer = None,
        downsample_cfg: Layer = None,
        attention_cfg: Layer = None,
        **kwargs: Any,
    ) -> None:
        self.upsample_cfg, self.downsample_cfg, self.attention_cfg = upsample_cfg, downsample_cfg, attention_cfg
        super().__init__(*args, **kwargs)

    def build_upsample_layer(self, *args: Any, **kwargs: Any) -> nn.Module:
        return MODELS.build(self.upsample_cfg) if self.upsample_cfg else super().build_upsample_layer(*args, **kwargs)

    def build_downsample_layer(self, idx: int) -> nn.Module:
        if not self.downsample_cfg:
            return super().build_downsample_layer(idx)
        width = make_divisible(self.out_channels[idx], self.widen_factor)
        shape = dict(in_channels=width, out_channels=width, kernel_size=3, stride=2, padding=1)
        return MODELS.build(self.downsample_cfg, default_args=dict(shape, norm_cfg=self.norm_cfg, act_cfg=self.act_cfg))

    def build_out_layer(self, idx: int) -> nn.Module:
        if not self.attention_cfg:
            return super().build_out_layer(idx)
        width = make_divisible(self.out_channels[idx], self.widen_factor)
        return MODELS.build(self.attention_cfg, default_args=dict(in_channels=width))
