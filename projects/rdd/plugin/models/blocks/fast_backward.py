"""The same layers, with less work in a training step.

On a CPU, oneDNN has no fast kernel for the weight gradient of a depthwise filter wider than three, nor for the bf16
input gradient of a strided one; its fallbacks take half of a MobileNet's step. For a pointwise filter's gradient it
reads a whole image many times, which does not fit in the cache. And PyTorch is up to ten times slower on a slice of
the channels than on a packed copy of it.
"""

from typing import Any

import torch
from mmyolo.models.layers.yolo_bricks import DarknetBottleneck
from torch import nn
from torch.nn import functional as F

STRIP = 3
RUN_PIXELS = range(128, 31, -1)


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


class PointwiseFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        ctx.save_for_backward(x, weight)
        return F.conv2d(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        x, weight = ctx.saved_tensors
        grad = grad.contiguous(memory_format=torch.channels_last)
        x_grad = F.conv2d(grad, weight.transpose(0, 1)) if ctx.needs_input_grad[0] else None
        bias_grad = grad.sum((0, 2, 3)) if ctx.needs_input_grad[2] else None
        return x_grad, nn.grad.conv2d_weight(in_runs(x), weight.shape, in_runs(grad)), bias_grad


def in_runs(maps: torch.Tensor) -> torch.Tensor:
    """A view of the same memory as many images of one short row each, which fit in the cache."""
    images, channels, rows, columns = maps.shape
    length = next((each for each in RUN_PIXELS if images * rows * columns % each == 0), columns)
    return maps.permute(0, 2, 3, 1).reshape(-1, 1, length, channels).permute(0, 3, 1, 2)


class FastPointwiseConv(nn.Conv2d):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not torch.is_grad_enabled() or x.device.type != "cpu" or torch.is_autocast_enabled("cpu"):
            return super().forward(x)
        return PointwiseFunction.apply(x, self.weight, self.bias)


class StridedPointwiseConv(nn.Conv2d):
    """Avoids a bug of PyTorch 2.14: with few channels, its channels-last gradient writes outside its memory."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        if not torch.is_grad_enabled() or x.device.type != "cpu":
            return super().forward(x)
        return F.conv2d(packed(x[..., :: self.stride[0], :: self.stride[1]]), self.weight, self.bias)


FAST_CONVOLUTIONS = (FastDepthwiseConv, FastPointwiseConv, StridedPointwiseConv)


def packed(x: torch.Tensor) -> torch.Tensor:
    is_slice = x.device.type == "cpu" and x.ndim == 4 and x.stride(1) == 1
    return x.contiguous(memory_format=torch.channels_last) if is_slice else x


def pack_input(layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
    return tuple(map(packed, inputs))


def pack_gradient(layer: nn.Module, inputs: Any, output: torch.Tensor) -> None:
    if output.requires_grad and output.device.type == "cpu" and not torch.compiler.is_compiling():
        output.register_hook(packed)


def speed_up_training(model: nn.Module) -> None:
    """Replaces the model's layers with their fast forms, in place. Parameters and their names do not change."""
    for layer in model.modules():
        if isinstance(layer, nn.SiLU):
            layer.inplace = False  # its gradient needs its input, which autograd would have to copy first
        if isinstance(layer, nn.SiLU | nn.Upsample) or (isinstance(layer, nn.Conv2d) and layer.bias is not None):
            layer.register_forward_hook(pack_gradient)  # a concatenation hands it back as a slice
        if isinstance(layer, DarknetBottleneck):
            layer.register_forward_pre_hook(pack_input)
        if type(layer) is not nn.Conv2d or isinstance(layer.padding, str):
            continue
        is_depthwise = 1 < layer.groups == layer.in_channels == layer.out_channels
        if (layer.kernel_size, layer.stride, layer.padding, layer.groups) == ((1, 1), (1, 1), (0, 0), 1):
            layer.__class__ = FastPointwiseConv
        elif (layer.kernel_size, layer.padding, layer.groups) == ((1, 1), (0, 0), 1) and layer.in_channels % 16:
            layer.__class__ = StridedPointwiseConv
        elif is_depthwise and layer.bias is None and (layer.dilation, layer.padding_mode) == ((1, 1), "zeros"):
            layer.__class__ = FastDepthwiseConv
