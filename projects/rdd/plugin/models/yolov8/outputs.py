"""YOLOv8's raw outputs, as its losses take them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch


class FlatOutputs(NamedTuple):
    """The head's raw outputs with the levels joined, and the grid that they refer to."""

    logits: torch.Tensor  # images, priors, classes
    bins: torch.Tensor  # images, priors, 4, reg_max
    centres: torch.Tensor  # priors, 2
    strides: torch.Tensor  # priors, 1


def flattened(levels: Sequence[torch.Tensor]) -> torch.Tensor:
    """Maps of all levels as (images, priors, channels), in fp32."""
    return torch.cat([level.permute(0, 2, 3, 1).flatten(1, 2) for level in levels], 1).float()


def grid(features: Sequence[torch.Tensor], level_strides: Sequence[int]) -> tuple[torch.Tensor, torch.Tensor]:
    """Each prior's centre in pixels, and its stride."""
    centres, strides = [], []
    for level, stride in zip(features, level_strides, strict=True):
        y, x = torch.meshgrid(*(torch.arange(side, device=level.device) for side in level.shape[2:]), indexing="ij")
        centres.append((torch.stack([x, y], -1).flatten(0, 1) + 0.5) * stride)
        strides.append(torch.full_like(centres[-1][:, :1], stride))
    return torch.cat(centres), torch.cat(strides)


def decode(bins: torch.Tensor, centres: torch.Tensor, strides: torch.Tensor) -> torch.Tensor:
    distances = bins.softmax(-1) @ torch.arange(bins.shape[-1], device=bins.device, dtype=bins.dtype) * strides
    return torch.cat([centres - distances[..., :2], centres + distances[..., 2:]], -1)
