"""The convolutions that YOLO's blocks are made of."""

from typing import Any, NamedTuple

from mmcv.cnn import ConvModule


class ConvStyle(NamedTuple):
    """Makes convolutions with one normalisation and activation, padded so that only the stride changes a map's size."""

    norm_cfg: dict[str, Any]
    act_cfg: dict[str, Any]

    def conv(
        self, inputs: int, outputs: int, size: int = 1, stride: int = 1, groups: int = 1, act: bool = True
    ) -> ConvModule:
        layers = {"norm_cfg": self.norm_cfg, "act_cfg": self.act_cfg if act else None}
        return ConvModule(inputs, outputs, size, stride, size // 2, groups=groups, **layers)

    def depthwise(self, channels: int, stride: int = 1, act: bool = True) -> ConvModule:
        return self.conv(channels, channels, 3, stride, groups=channels, act=act)


def style_of(part: Any) -> ConvStyle:
    """The style that the config gave to a backbone, neck or head."""
    return ConvStyle(part.norm_cfg, part.act_cfg)
