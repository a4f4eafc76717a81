"""What a student learns from a teacher with the same grid: scores, box distributions and the neck's features."""

from collections.abc import Sequence

import torch
from torch.nn import functional as F

from rdd.plugin.models.yolov8.outputs import FlatOutputs

MIN_SCORE = 0.02  # below it, a teacher's box is a guess
RIDGE = 0.01
FEATURE_WEIGHT = 4.0  # gives the feature loss about a third of the other losses' gradient


def distillation_losses(
    student: FlatOutputs,
    features: Sequence[torch.Tensor],
    positives: torch.Tensor,
    teacher: FlatOutputs,
    teacher_features: Sequence[torch.Tensor],
    weight: float,
    columns: torch.Tensor | None = None,
) -> dict[str, torch.Tensor]:
    """The distillation losses, as means over the batch. The box loss is that of Zheng et al., CVPR 2022.

    `positives` is the divisor of the detector's own losses. `columns` are the student's classes that the teacher knows.
    """
    logits = student.logits if columns is None else student.logits.index_select(2, columns)
    wanted_scores, wanted_bins = teacher.logits.sigmoid(), teacher.bins.log_softmax(-1)
    scores = F.binary_cross_entropy_with_logits(logits, wanted_scores, reduction="sum")
    entropy = F.binary_cross_entropy_with_logits(teacher.logits, wanted_scores, reduction="sum")
    sureness = F.threshold(wanted_scores.amax(-1), MIN_SCORE, 0.0)
    bins = F.kl_div(student.bins.log_softmax(-1), wanted_bins, reduction="none", log_target=True).sum((-1, -2))
    unexplained = sum(unexplained_share(*pair) for pair in zip(features, teacher_features, strict=True))
    return {
        "loss_teacher_cls": weight * (scores - entropy) / positives,
        "loss_teacher_bbox": weight * (bins * sureness).sum() / sureness.sum().clamp(min=1),
        "loss_teacher_features": weight * FEATURE_WEIGHT * unexplained,
    }


def standardised(level: torch.Tensor) -> torch.Tensor:
    """A feature map with a row for each cell, and each channel scaled to mean 0 and variance 1."""
    cells = level.permute(0, 2, 3, 1).flatten(0, 2).float()
    variance, mean = torch.var_mean(cells, 0, correction=0)
    return (cells - mean) * (variance + 1e-6).rsqrt()


def unexplained_share(own: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """The share of the teacher's variance that the best linear map from the student's channels cannot explain.

    The map is solved for in each batch, so there is no adapter to train or store. At its optimum it needs no gradient.
    """
    own, wanted = standardised(own), standardised(wanted)
    with torch.no_grad():
        covariance = own.T @ own / len(own) + RIDGE * torch.eye(own.shape[1], device=own.device)
        lower = torch.linalg.cholesky_ex(covariance).L
        halfway = torch.linalg.solve_triangular(lower, own.T @ wanted / len(own), upper=False)
        best_map = torch.linalg.solve_triangular(lower.T, halfway, upper=True)
    return F.mse_loss(own @ best_map, wanted)
