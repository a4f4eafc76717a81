"""Muon (Jordan et al., 2024) for convolutions, at AdamW's step size as in Liu et al., 2025."""

from typing import Any

import torch
from mmengine.registry import OPTIMIZERS

from rdd.plugin.hardware import has_bf16

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5
ADAMW_RMS = 0.2
MIN_RANK = 16


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """With every singular value brought close to one."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T.contiguous()
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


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
        skips = getattr(self, "found_inf", None)  # as a fused optimiser takes it
        gradients = {}
        for group in self.param_groups:
            for weight in filter(is_matrix, group["params"]):
                if weight.grad is not None:
                    gradients[weight] = weight.grad
                    self.step_filter(weight, group, skips)
                    weight.grad = None  # so that AdamW passes over it
        super().step()
        for weight, gradient in gradients.items():
            weight.grad = gradient

    def step_filter(self, weight: torch.Tensor, group: dict[str, Any], skips: torch.Tensor | None) -> None:
        if not self.state[weight]:
            # AdamW expects a `step` in each state that it loads.
            self.state[weight].update(momentum_buffer=torch.zeros_like(weight), step=weight.new_zeros(()))
        momentum, gradient = self.state[weight]["momentum_buffer"], weight.grad
        if skips is not None:
            gradient = torch.where(skips > 0, momentum, gradient)
        momentum.lerp_(gradient, 1 - self.filter_momentum)
        ahead = gradient.lerp(momentum, self.filter_momentum).flatten(1)
        # The iteration is rough by design, so bf16 costs it nothing.
        with torch.autocast(weight.device.type, torch.bfloat16, enabled=has_bf16(weight.device.type)):
            update = orthogonalised(ahead)
        update = update.to(weight.dtype).view(weight.shape) * (ADAMW_RMS * max(ahead.shape) ** 0.5)
        rate = group["lr"] if skips is None else group["lr"] * (1 - skips)
        weight.sub_(update.add_(weight, alpha=group["weight_decay"]) * rate)
