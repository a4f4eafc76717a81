"""Muon (Jordan et al., 2024) for convolutions, at AdamW's step size as in Liu et al., 2025."""

from typing import Any

import torch
from mmengine.registry import OPTIMIZERS

NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
ITERATIONS = 5
ADAMW_RMS = 0.2
MIN_RANK = 16


def orthogonalised(matrices: torch.Tensor) -> torch.Tensor:
    """A stack of matrices, with every singular value brought close to one."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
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
        for group in self.param_groups:
            for weight in group["params"]:
                if is_matrix(weight) and weight.grad is not None:
                    momentum = self.state[weight].setdefault("momentum_buffer", torch.zeros_like(weight))
                    momentum.lerp_(weight.grad, 1 - self.filter_momentum)
                    ahead = weight.grad.lerp(momentum, self.filter_momentum).flatten(1)
                    update = orthogonalised(ahead[None]).reshape(weight.shape) * (ADAMW_RMS * max(ahead.shape) ** 0.5)
                    weight.sub_(update.add_(weight, alpha=group["weight_decay"]) * group["lr"])
                    weight.grad = None  # AdamW passes over it
        super().step()
