"""Ghost convolution (Han et al., GhostNet, CVPR 2020), in the form that gives the RDD-YOLO paper's sizes."""

from typing import Any

import torch
from mmcv.cnn import ConvModule
from mmengine.registry import MODELS
from torch import nn

BATCH_NORM = {"type": "BN", "momentum": 0.03, "eps": 0.001}
SILU = {"type": "SiLU", "inplace": True}


@MODELS.register_module()
class GhostConv(nn.Module):
    """Half the channels come from a convolution, the others from a cheap depthwise convolution of those.

    It takes `nn.Conv2d`'s arguments, so it also serves as an mmdet `conv_cfg`. Without `out_channels` it keeps the
    width, as a backbone plug-in must.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int | None = None,
        kernel_size: int = 3,
        stride: int = 1,
        padding: int | None = None,
        dilation: int = 1,
        groups: int = 1,
        bias: bool | str = "auto",
        cheap_kernel_size: int = 5,
        norm_cfg: dict[str, Any] | None = BATCH_NORM,
        act_cfg: dict[str, Any] | None = SILU,
    ) -> None:
        super().__init__()
        self.in_channels, self.out_channels = in_channels, out_channels or in_channels
        self.kernel_size, self.stride, self.dilation, self.groups = kernel_size, stride, dilation, groups
        self.padding = dilation * (kernel_size // 2) if padding is None else padding
        self.transposed, self.output_padding = False, 0  # ConvModule reads these from the layer it wraps
        half = (self.out_channels + 1) // 2
        layers = {"bias": "auto" if norm_cfg else bias, "norm_cfg": norm_cfg, "act_cfg": act_cfg}
        self.primary = ConvModule(in_channels, half, kernel_size, stride, self.padding, dilation, groups, **layers)
        self.cheap = ConvModule(half, half, cheap_kernel_size, padding=cheap_kernel_size // 2, groups=half, **layers)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        primary = self.primary(x)
        joined = torch.cat([primary, self.cheap(primary)], dim=1)
        return joined[:, :-1] if self.out_channels % 2 else joined
