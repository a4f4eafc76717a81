"""The interface that the package expects of a head, so that a new family needs only its own folder."""

from typing import Any

import torch
from torch import nn

CERTAIN = 20.0  # a logit whose probability is 1, in effect


def to_float(value: Any) -> Any:
    is_levels = isinstance(value, list | tuple) and value and isinstance(value[0], torch.Tensor)
    return [level.float() for level in value] if is_levels else value


def cell_centres(level: torch.Tensor) -> torch.Tensor:
    """x and y of each cell's centre, in cells, as (1, 2, cells).

    Counted from the feature map itself: in a trace, `arange` would fix the device.
    """
    ones = torch.ones_like(level[:1, :1])
    return torch.cat([ones.cumsum(3), ones.cumsum(2)], dim=1).flatten(2) - 0.5


class RoadHead:
    """A mix-in for mmyolo's heads. They decode, assign and suppress in fp32: bf16 cannot tell pixel 600 from 602."""

    sums_loss_over_images = True  # accumulated batches then add up, and weight decay follows a step's size
    has_fixed_shapes = False  # the loss takes padded boxes and reads nothing back, so a CUDA graph can replay it
    slow_because = ""  # the reason why `has_fixed_shapes` is off, if the family usually has it
    takes_partial_labels = False  # the loss ignores regions in which a class is not labelled
    outputs_before_classes = 0  # for each prior, in the tensors that have a row per class

    def decoder(self) -> nn.Module:
        """For every runtime: from the neck's features to boxes (batch, 4, N) and scores (batch, classes, N)."""
        raise NotImplementedError

    def class_tensors(self) -> list[str]:
        """The names of the tensors that have a row per class."""
        return []

    def loss_by_feat(self, *outputs: Any, **kwargs: Any) -> Any:
        with torch.autocast(outputs[0][0].device.type, enabled=False):
            return super().loss_by_feat(*map(to_float, outputs), **kwargs)  # type: ignore[misc]

    def predict_by_feat(self, *outputs: Any, **kwargs: Any) -> Any:
        with torch.autocast(outputs[0][0].device.type, enabled=False):
            return super().predict_by_feat(*map(to_float, outputs), **kwargs)  # type: ignore[misc]
