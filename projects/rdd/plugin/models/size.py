"""The size of a network, as the papers state it."""

import copy

import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData
from mmyolo.models import YOLODetector
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

# The papers' figures count four multiply-adds for each output of a BatchNorm.
NORM_FLOPS = 8


def count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


def run_network(model: nn.Module, image: torch.Tensor) -> None:
    """Runs the network up to, but without, the choice of boxes. Detectors with proposals need the picture's size."""
    sizes = dict.fromkeys(("img_shape", "batch_input_shape", "pad_shape"), tuple(image.shape[2:]))
    no_boxes = InstanceData(bboxes=image.new_zeros(0, 4), labels=image.new_zeros(0, dtype=torch.long))
    model(image, [DetDataSample(metainfo=sizes, gt_instances=no_boxes)], mode="tensor")


def count_gflops(model: nn.Module, img_size: int) -> float:
    """GFLOPs before folding, with a multiply-add as two operations. A YOLO needs only shapes, so it runs on `meta`."""
    device = "meta" if isinstance(model, YOLODetector) else "cpu"
    network = copy.deepcopy(model).to(device).eval().requires_grad_(False)
    normalised = []
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.register_forward_hook(lambda module, inputs, output: normalised.append(output.numel()))
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        run_network(network, torch.zeros(1, 3, img_size, img_size, device=device))
    return (counter.get_total_flops() + NORM_FLOPS * sum(normalised)) / 1e9
