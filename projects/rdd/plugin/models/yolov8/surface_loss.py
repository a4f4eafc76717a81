"""The surface head's losses. Masks count first, then a teacher, then boxes. All shapes are fixed."""

from typing import NamedTuple

import torch
from torch.nn import functional as F

SPAN_WEIGHT = 0.05
LOWEST = -30.0  # a logit below any real one, for cells outside a box


class Targets(NamedTuple):
    """Both are (images, 2, rows, columns), for road and for cracked."""

    values: torch.Tensor
    weights: torch.Tensor

    def filled(self, values: torch.Tensor, weights: torch.Tensor) -> "Targets":
        """Adds further targets wherever the current weights are below 1."""
        added = weights * (1 - self.weights).clamp(min=0)
        total = self.weights + added
        return Targets((self.values * self.weights + values * added) / total.clamp(min=1e-6), total)


def from_masks(masks: torch.Tensor, meanings: torch.Tensor, size: torch.Size) -> Targets:
    """Each cell's shares of road and cracking among its known pixels. Every second pixel is enough for that."""
    pixels = F.embedding(masks[:, ::2, ::2].int(), meanings).permute(0, 3, 1, 2)
    sums, known = F.avg_pool2d(pixels, pixels.shape[2] // size[0]).chunk(2, 1)
    return Targets(sums / known.clamp(min=1e-6), known)


def cells_of(boxes: torch.Tensor, size: torch.Size, margin: float) -> torch.Tensor:
    """A mask (boxes, rows, columns) of the cells that each box touches.

    Boxes are in cells; an empty one touches none.
    """
    across, down = (
        ((centres := torch.arange(count, device=boxes.device) + 0.5) > boxes[:, axis, None] - 0.5 - margin)
        & (centres < boxes[:, axis + 2, None] + 0.5 + margin)
        & (boxes[:, axis + 2, None] > boxes[:, axis, None])
        for axis, count in enumerate((size[1], size[0]))
    )
    return down[:, :, None] & across[:, None]


def outside_boxes(images: torch.Tensor, boxes: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    """1 for each cell of `like`, (images, rows, columns), that is a cell or more away from all boxes."""
    near = torch.zeros_like(like).index_add_(0, images, cells_of(boxes, like.shape[1:], 1).float())
    return (near == 0).float()


def span_loss(logits: torch.Tensor, unknown: torch.Tensor, images: torch.Tensor, boxes: torch.Tensor) -> torch.Tensor:
    """A box is tight, so something is cracked in each of its rows and columns (Hsu et al., NeurIPS 2019)."""
    inside = cells_of(boxes, logits.shape[1:], 0) & (unknown[images] > 0.5)
    own = torch.where(inside, logits[images], LOWEST)
    lines = [(F.softplus(-own.amax(axis)), inside.any(axis)) for axis in (1, 2)]
    each = torch.stack([(losses * has).sum(1) / has.sum(1).clamp(min=1) for losses, has in lines]).mean(0)
    return SPAN_WEIGHT * each.sum() / inside.flatten(1).any(1).sum().clamp(min=1)


def cross_entropies(logits: torch.Tensor, targets: Targets) -> torch.Tensor:
    """The losses for road and for cracked. The divisor is at least one picture's cells, so a few cells weigh little."""
    each = F.binary_cross_entropy_with_logits(logits, targets.values, targets.weights, reduction="none")
    return each.sum((0, 2, 3)) / targets.weights.sum((0, 2, 3)).clamp(min=logits[0, 0].numel())
