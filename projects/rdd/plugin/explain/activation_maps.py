"""Class activation maps, by the grad-cam library."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch import nn

from rdd.errors import UserError
from rdd.plugin.compat.gradients import attached_scores

METHODS = {"layercam": "LayerCAM", "gradcam": "GradCAM", "hirescam": "HiResCAM"}


class ScoresOnly(nn.Module):
    """A deployed network as the library expects one: channels first, and a single output."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.network(images.permute(0, 2, 3, 1))[1]


class Tap(nn.Module):
    """Exposes one pyramid level to the library, which can only watch modules with a single output."""

    def forward(self, level: torch.Tensor) -> torch.Tensor:
        self.level = level.detach().requires_grad_().clone()
        return self.level


class ActivationMapper:
    """Makes activation maps of the outputs of `layer`, the part of `network` that is called `name`."""

    def __init__(self, network: nn.Module, layer: nn.Module, name: str, method: str) -> None:
        try:
            import pytorch_grad_cam
        except ModuleNotFoundError as error:
            raise UserError(f"--method {method} needs the grad-cam library: run `pip install grad-cam`.") from error
        self.model, self.layer = ScoresOnly(network.requires_grad_(False)), layer
        self.method = getattr(pytorch_grad_cam, METHODS[method])
        self.taps = [Tap() for _ in range(self.count_levels(name))]

    def __call__(self, pixels: np.ndarray, target: Callable[[torch.Tensor], torch.Tensor]) -> np.ndarray:
        """A map of the size of `pixels`. `target` reduces the (classes, N) scores to the number to explain."""

        def with_every_level(scores: torch.Tensor) -> torch.Tensor:
            # The library needs a gradient for every level, but Faster R-CNN's scores do not use the coarsest.
            return target(scores) + 0 * sum(tap.level.sum() for tap in self.taps)

        with ExitStack() as stack:
            stack.enter_context(attached_scores())
            stack.enter_context(self.layer.register_forward_hook(self.through_taps))
            mapper = stack.enter_context(self.method(self.model, self.taps))
            return mapper(torch.from_numpy(pixels).permute(2, 0, 1)[None], [with_every_level])[0]

    def through_taps(self, layer: nn.Module, inputs: Any, output: Any) -> Any:
        if isinstance(output, torch.Tensor):
            return self.taps[0](output)
        return tuple(tap(level) for tap, level in zip(self.taps, output, strict=True))

    @torch.no_grad()
    def count_levels(self, name: str) -> int:
        outputs: list[Any] = []
        with self.layer.register_forward_hook(lambda layer, inputs, output: outputs.append(output)):
            self.model(torch.zeros(1, 3, 64, 64, dtype=torch.uint8))
        levels = [level for each in outputs for level in (each if isinstance(each, list | tuple) else [each])]
        if len(outputs) != 1 or not all(map(_is_feature_map, levels)):
            raise UserError(
                f"--layer {name} does not give exactly one set of feature maps for a picture: name the block around it."
            )
        return len(levels)


def _is_feature_map(output: Any) -> bool:
    return isinstance(output, torch.Tensor) and output.ndim == 4 and len(output) == 1
