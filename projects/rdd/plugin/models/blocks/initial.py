"""Starting values for new layers."""

from mmcv.cnn import ConvModule
from torch import nn


def reset_convolutions(*parts: nn.Module) -> None:
    """PyTorch's default, as in mmyolo's backbones. mmcv's larger values learn more slowly before a BatchNorm."""
    for part in parts:
        for module in part.modules():
            if isinstance(module, ConvModule):
                module.conv.reset_parameters()
