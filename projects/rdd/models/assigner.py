"""YOLOv8's task-aligned assigner (Feng et al., TOOD, ICCV 2021), mended for thin boxes."""

from typing import Any

import torch
from mmdet.structures.bbox import bbox_overlaps as plain_overlaps
from mmengine.registry import TASK_UTILS
from mmyolo.models.losses import bbox_overlaps
from mmyolo.models.task_modules.assigners.batch_task_aligned_assigner import BatchTaskAlignedAssigner

# Complete IoU is negative between a hairline and an untrained square. This share of plain IoU keeps a target there.
IOU_FLOOR = 0.1


@TASK_UTILS.register_module()
class ThinBoxAssigner(BatchTaskAlignedAssigner):
    """Gives every box a positive.

    Upstream needs a grid centre inside the box, so a crack that lies between two rows is learnt as background. Here a
    side shorter than `min_side`, the finest stride, counts as that long in the search for candidates. The targets stay
    the true boxes. Only candidates are scored, which is also several times faster.
    """

    def __init__(self, *args: Any, min_side: float = 8, eps: float = 1e-30, **kwargs: Any) -> None:
        # The sixth power of a thin box's IoU is far below upstream's eps, which would zero its target.
        super().__init__(*args, eps=eps, **kwargs)
        self.min_side = min_side

    def get_pos_mask(
        self,
        pred_bboxes: torch.Tensor,
        pred_scores: torch.Tensor,
        priors: torch.Tensor,
        gt_labels: torch.Tensor,
        gt_bboxes: torch.Tensor,
        pad_bbox_flag: torch.Tensor,
        batch_size: int,
        num_gt: int,
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        centre = (gt_bboxes[..., :2] + gt_bboxes[..., 2:]) / 2
        reach = (gt_bboxes[..., 2:] - gt_bboxes[..., :2]).clamp(min=self.min_side + 0.01) / 2
        inside = pad_bbox_flag.bool()
        for axis in (0, 1):
            inside = inside & ((priors[:, axis] - centre[..., axis, None]).abs() < reach[..., axis, None])
        pairs = image, box, prior = inside.nonzero(as_tuple=True)

        predicted, true = pred_bboxes[image, prior], gt_bboxes[image, box]
        overlap = plain_overlaps(predicted, true, is_aligned=True)
        if self.use_ciou:
            overlap = torch.maximum(bbox_overlaps(predicted, true, "ciou", "xyxy"), IOU_FLOOR * overlap)
        score = pred_scores[image, prior, gt_labels[image, box, 0].long()]

        overlaps, alignment = pred_bboxes.new_zeros((2, *inside.shape))
        overlaps[pairs] = overlap
        alignment[pairs] = (score.pow(self.alpha) * overlap.pow(self.beta)).clamp(min=self.eps)
        best = alignment.topk(min(self.topk, len(priors)), dim=-1).indices
        return torch.zeros_like(alignment).scatter_(-1, best, 1.0) * inside, alignment, overlaps
