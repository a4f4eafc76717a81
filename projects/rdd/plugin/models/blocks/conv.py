"""The convolution that YOLO's blocks are made of."""

from mmcv.cnn import ConvModule

BATCH_NORM = {"type": "BN", "momentum": 0.03, "eps": 0.001}
SILU = {"type": "SiLU", "inplace": True}


def conv(inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1, act: bool = True) -> ConvModule:
    """With BatchNorm and SiLU, and padded so that only the stride changes the map's size."""
    layers = {"norm_cfg": BATCH_NORM, "act_cfg": SILU if act else None}
    return ConvModule(inputs, outputs, size, stride, size // 2, groups=groups, **layers)


def depthwise(channels: int, stride: int = 1, act: bool = True) -> ConvModule:
    return conv(channels, channels, 3, stride, groups=channels, act=act)
