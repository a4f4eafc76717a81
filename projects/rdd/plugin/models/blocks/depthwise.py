"""A faster backward pass for depthwise convolutions on a CPU.

oneDNN has no fast kernel for the weight gradient of a filter wider than three, nor for the bf16 input gradient of a
strided one. Its fallbacks take half of a MobileNet's training step.
"""

from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

STRIP = 3


class DepthwiseFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weight: torch.Tensor, stride: Any, padding: Any) -> torch.Tensor:
        ctx.save_for_backward(x, weight)
        ctx.stride, ctx.padding = stride, padding
        return F.conv2d(x, weight, None, stride, padding, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        channels, _, rows, columns = weight.shape
        grad = grad.contiguous(memory_format=torch.channels_last)

        def gradient(
            index: int, grad: torch.Tensor, x: torch.Tensor, weight: torch.Tensor, padding: Any
        ) -> torch.Tensor:
            wanted = [index == 0, index == 1, False]
            geometry = (ctx.stride, padding, [1, 1], False, [0, 0], channels)
            return torch.ops.aten.convolution_backward(grad, x, weight, None, *geometry, wanted)[index]

        dtype = x.dtype if max(ctx.stride) == 1 else torch.float32
        shaped_like_x = torch.empty_like(x, dtype=dtype)
        x_grad = gradient(0, grad.to(dtype), shaped_like_x, weight.to(dtype), ctx.padding).to(x.dtype)
        if columns <= STRIP:
            return x_grad, gradient(1, grad, x, weight, ctx.padding), None, None
        # Each strip of the filter's columns is a narrow filter on a shifted input.
        strips = []
        for start in range(0, columns, STRIP):
            width = min(STRIP, columns - start)
            pad_y, pad_x = ctx.padding
            shifted = F.pad(x, (pad_x - start, pad_x - (columns - start - width), pad_y, pad_y))
            strips.append(gradient(1, grad, shifted, weight.new_empty(channels, 1, rows, width), [0, 0]))
        return x_grad, torch.cat(strips, dim=3), None, None


class FastDepthwiseConv(nn.Conv2d):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not torch.is_grad_enabled() or x.device.type != "cpu":
            return super().forward(x)
        dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype
        return DepthwiseFunction.apply(x.to(dtype), self.weight.to(dtype), self.stride, self.padding)


def speed_up_depthwise(model: nn.Module) -> None:
    """Switches the model's plain depthwise convolutions over, in place. Parameters and their names stay."""
    for conv in model.modules():
        if (
            type(conv) is nn.Conv2d
            and 1 < conv.groups == conv.in_channels == conv.out_channels
            and conv.bias is None
            and (conv.dilation, conv.padding_mode) == ((1, 1), "zeros")
            and not isinstance(conv.padding, str)
        ):
            conv.__class__ = FastDepthwiseConv
