"""The moving average of the weights, which is what gets validated and saved."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


class WeightAverage:
    """mmyolo's exponential moving average, buffers included.

    Its rate falls from 1 to `momentum` over `gamma` updates.
    """

    def __init__(self, model: nn.Module, momentum: float = 1e-4, gamma: float = 2000) -> None:
        self.momentum, self.gamma, self.updates = momentum, gamma, 0
        # By address, since a shared layer has several names.
        self.live = list(
            {each.data_ptr(): each for each in model.state_dict().values() if each.is_floating_point()}.values()
        )
        self.averages = [each.clone() for each in self.live]

    def update(self) -> None:
        share = (1 - self.momentum) * math.exp(-(1 + self.updates) / self.gamma) + self.momentum
        torch._foreach_lerp_(self.averages, self.live, share if self.updates else 1.0)
        self.updates += 1

    def swap(self) -> None:
        held = [each.clone() for each in self.live]
        torch._foreach_copy_(self.live, self.averages)
        self.averages = held

    @contextmanager
    def applied(self) -> Iterator[None]:
        self.swap()
        try:
            yield
        finally:
            self.swap()
