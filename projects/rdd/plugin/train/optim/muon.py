"""Muon (Jordan et al., 2024) for convolutions, at AdamW's step size as in Liu et al., 2025."""

from collections import defaultdict
from typing import Any

import torch
from mmengine.registry import OPTIMIZERS

from rdd.plugin.hardware import has_bf16

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5
ADAMW_RMS = 0.2
MIN_RANK = 16


def orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    """With every singular value brought close to one."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT.contiguous()
    linear, cubic, quintic = NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(ITERATIONS):
        gram = matrices @ matrices.mT
        matrices = matrices.baddbmm(gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), matrices, beta=linear)
    return matrices


def is_matrix(parameter: torch.Tensor) -> bool:
    return parameter.ndim > 1 and min(parameter.shape[:2]) >= MIN_RANK


@OPTIMIZERS.register_module()
class RDDMuon(torch.optim.AdamW):
    """Dense filters take orthogonalised momentum steps, and all else AdamW's. PyTorch's Muon takes no convolutions."""

    def __init__(self, params: Any, filter_momentum: float = 0.95, **kwargs: Any) -> None:
        super().__init__(params, **kwargs)
        self.filter_momentum = filter_momentum

    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        skips = getattr(self, "found_inf", None)  # set as for a fused optimiser
        gradients = {}
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in filter(is_matrix, group["params"]):
                if weight.grad is not None:
                    gradients[weight] = weight.grad
                    by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                self.step_filters(weights, group, skips)
        for weight in gradients:
            weight.grad = None  # so that AdamW skips it
        super().step()
        for weight, gradient in gradients.items():
            weight.grad = gradient

    def step_filters(self, weights: list[Any], group: dict[str, Any], skips: torch.Tensor | None) -> None:
        """Updates all filters of one shape together: on a GPU, launching a kernel for each would take longer."""
        for weight in weights:
            if not self.state[weight]:
                # AdamW expects a `step` in each state that it loads.
                self.state[weight].update(momentum_buffer=torch.zeros_like(weight), step=weight.new_zeros(()))
        buffers = [self.state[weight]["momentum_buffer"] for weight in weights]
        momentum, gradient = torch.stack(buffers), torch.stack([weight.grad for weight in weights])
        if skips is not None:
            gradient = torch.where(skips > 0, momentum, gradient)
        torch._foreach_copy_(buffers, momentum.lerp_(gradient, 1 - self.filter_momentum).unbind())
        ahead = gradient.lerp_(momentum, self.filter_momentum).flatten(2)
        # The iteration is rough by design, so bf16 costs it nothing.
        update = orthogonalised(ahead.bfloat16() if has_bf16(ahead.device.type) else ahead)
        stacked, scale = torch.stack(weights), ADAMW_RMS * max(ahead.shape[1:]) ** 0.5
        change = (stacked * group["weight_decay"]).add_(update.view(stacked.shape), alpha=scale)
        rate = group["lr"] if skips is None else group["lr"] * (1 - skips)
        torch._foreach_copy_(weights, stacked.sub_(change.mul_(rate)).unbind())
