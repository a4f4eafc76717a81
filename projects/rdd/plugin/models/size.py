"""The size of a network, as the papers state it."""

import copy

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

# The papers' figures count four multiply-adds for each output of a BatchNorm.
NORM_FLOPS = 8


def count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


def run_on_shapes(model: nn.Module, image: torch.Tensor) -> None:
    if not hasattr(model, "roi_head"):
        model(image, mode="tensor")
        return
    # Choosing proposals needs values, so the second stage is counted with as many as it may get.
    model.rpn_head(model.extract_feat(image))
    heads = model.roi_head.bbox_head
    for head in heads if isinstance(heads, nn.ModuleList) else [heads]:
        head(image.new_empty(model.test_cfg.rpn.max_per_img, head.in_channels, *head.roi_feat_size))


def count_gflops(model: nn.Module, img_size: int) -> float:
    """Before folding, with a multiply-add as two operations. It runs on shapes alone."""
    shapes = copy.deepcopy(model).to("meta").eval()
    normalised = []
    for module in shapes.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.register_forward_hook(lambda module, inputs, output: normalised.append(output.numel()))
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        run_on_shapes(shapes, torch.empty(1, 3, img_size, img_size, device="meta"))
    return (counter.get_total_flops() + NORM_FLOPS * sum(normalised)) / 1e9
