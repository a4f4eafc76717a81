"""YOLOv7's neck, with any attention after the blocks that produce its three levels."""

from typing import Any

import torch
from mmengine.registry import MODELS
from mmyolo.models import YOLOv7PAFPN
from torch import nn


def attend(block: nn.Module, inputs: Any, output: torch.Tensor) -> torch.Tensor:
    return block.attention(output)


@MODELS.register_module()
class RDDYOLOv7PAFPN(YOLOv7PAFPN):
    """`attention_cfg` gets `in_channels`. Its output feeds both the level's last convolution and the next level."""

    def __init__(self, *args: Any, attention_cfg: dict[str, Any] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not attention_cfg:
            return
        for block, width in zip([self.top_down_layers[-1], *self.bottom_up_layers], self.out_channels, strict=True):
            # Wrapping the block instead would move its keys away from those of mmyolo's checkpoints.
            block.attention = MODELS.build(attention_cfg, default_args={"in_channels": width})
            block.register_forward_hook(attend)
