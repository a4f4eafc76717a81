"""What a student learns from a teacher with the same grid: scores, and box distributions (Zheng et al., CVPR 2022)."""

import torch
from torch.nn import functional as F

from rdd.plugin.models.yolov8.outputs import FlatOutputs

MIN_SCORE = 0.02  # below it, a teacher's box is a guess


def distillation_losses(
    student: FlatOutputs, positives: torch.Tensor, teacher: FlatOutputs, weight: float
) -> dict[str, torch.Tensor]:
    """Means over the batch. `positives` is the divisor of the student's other losses."""
    wanted_scores, wanted_bins = teacher.logits.sigmoid(), teacher.bins.log_softmax(-1)
    scores = F.binary_cross_entropy_with_logits(student.logits, wanted_scores, reduction="sum")
    entropy = F.binary_cross_entropy_with_logits(teacher.logits, wanted_scores, reduction="sum")
    sureness = F.threshold(wanted_scores.amax(-1), MIN_SCORE, 0.0)
    bins = F.kl_div(student.bins.log_softmax(-1), wanted_bins, reduction="none", log_target=True).sum((-1, -2))
    return {
        "loss_teacher_cls": weight * (scores - entropy) / positives,
        "loss_teacher_bbox": weight * (bins * sureness).sum() / sureness.sum().clamp(min=1),
    }
