"""Reparameterisation: BatchNorm, RepVGG branches and YOLOv7's implicit layers become part of plain convolutions."""

from collections import Counter
from copy import deepcopy
from typing import Any, NamedTuple

import torch
from mmcv.cnn import Conv2d as MMCVConv2d
from mmyolo.models.layers import ImplicitA, ImplicitM, RepVGGBlock
from timm.layers import BatchNormAct2d, Conv2dSame
from torch import nn

from rdd.plugin.models.blocks.fast_backward import FAST_CONVOLUTIONS

# Exact types: a subclass may standardise its weights or add an activation, and folding it would change the result.
CONVOLUTIONS = (nn.Conv2d, MMCVConv2d, Conv2dSame, *FAST_CONVOLUTIONS)
BATCH_NORMS = (nn.BatchNorm2d, nn.SyncBatchNorm, BatchNormAct2d)


class Call(NamedTuple):
    """One call of a layer, with the autograd nodes that made its input and its output."""

    name: str
    layer: nn.Module
    source: Any
    result: Any


def fold(model: nn.Module, example: torch.Tensor) -> nn.Module:
    """A copy for inference that computes the same with fewer layers. `example` is any input that the model takes."""
    model = deepcopy(model).eval()
    for block in [module for module in model.modules() if isinstance(module, RepVGGBlock)]:
        block.switch_to_deploy()
    model.requires_grad_(False)
    for first, second in _chained_layers(model, example):
        if type(first.layer) in CONVOLUTIONS:
            _fold_following(model, first.layer, second)
        elif type(first.layer) is ImplicitA and _is_pointwise(second.layer):
            conv = second.layer
            _scale_and_shift(
                conv, torch.ones(len(conv.weight)), conv.weight.flatten(1) @ first.layer.implicit.flatten()
            )
            model.set_submodule(first.name, nn.Identity())
    return model.eval()


def _fold_following(model: nn.Module, conv: nn.Conv2d, following: Call) -> None:
    layer = following.layer
    if type(layer) is ImplicitM:
        _scale_and_shift(conv, layer.implicit.flatten(), 0.0)
        model.set_submodule(following.name, nn.Identity())
    elif type(layer) in BATCH_NORMS and layer.affine and layer.running_var is not None:
        scale = layer.weight / (layer.running_var + layer.eps).sqrt()
        _scale_and_shift(conv, scale, layer.bias - layer.running_mean * scale)
        model.set_submodule(following.name, layer.act if type(layer) is BatchNormAct2d else nn.Identity())


def _is_pointwise(layer: nn.Module) -> bool:
    # A padded convolution would not see an added constant at the border.
    return type(layer) in CONVOLUTIONS and (layer.kernel_size, layer.padding, layer.groups) == ((1, 1), (0, 0), 1)


def _scale_and_shift(conv: nn.Conv2d, scale: torch.Tensor, shift: torch.Tensor | float) -> None:
    """Makes `conv(x)` what `conv(x) * scale + shift` was, per output channel."""
    bias = torch.zeros_like(scale) if conv.bias is None else conv.bias
    conv.weight = nn.Parameter(conv.weight * scale.view(-1, 1, 1, 1), requires_grad=False)
    conv.bias = nn.Parameter(bias * scale + shift, requires_grad=False)
    if type(conv) in FAST_CONVOLUTIONS:
        conv.__class__ = nn.Conv2d  # the fast depthwise class has no bias


def _chained_layers(model: nn.Module, example: torch.Tensor) -> list[tuple[Call, Call]]:
    """Pairs of layers in which only the second reads the output of the first, in the order in which they run.

    They are found by running the model, since the order of a module's attributes does not show its data flow.
    """
    names = {layer: name for name, layer in model.named_modules()}
    calls: list[Call] = []

    def record(layer: nn.Module, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
        calls.append(Call(names[layer], layer, inputs[0].grad_fn, output.grad_fn))

    foldable = (*CONVOLUTIONS, *BATCH_NORMS, ImplicitA, ImplicitM)
    hooks = [layer.register_forward_hook(record) for layer in names if type(layer) in foldable]
    with torch.enable_grad():
        readers = _count_readers(model(example.clone().requires_grad_()))
    for hook in hooks:
        hook.remove()
    uses = Counter(call.layer for call in calls)
    makers = {call.result: call for call in calls if uses[call.layer] == 1 and readers[call.result] == 1}
    return [(makers[call.source], call) for call in calls if uses[call.layer] == 1 and call.source in makers]


def _count_readers(outputs: Any) -> Counter[Any]:
    """How often each node is read in the autograd graph behind `outputs`, which may be nested tensors."""
    readers: Counter[Any] = Counter()
    pending = [outputs]
    while pending:
        item = pending.pop()
        if isinstance(item, list | tuple):
            pending.extend(item)
        elif isinstance(item, torch.Tensor):
            pending.append(item.grad_fn)
        elif item is not None:
            readers[item] += 1
            if readers[item] == 1:
                pending.extend(node for node, _ in item.next_functions)
    return readers
