"""YOLOv8's task-aligned assigner (Feng et al., TOOD, ICCV 2021), adapted to thin boxes."""

import math
from typing import Any, NamedTuple

import torch
from mmengine.registry import TASK_UTILS
from mmyolo.models.task_modules.assigners.batch_task_aligned_assigner import BatchTaskAlignedAssigner

# Complete IoU is negative between a very thin box and a square one. This share of plain IoU is a lower limit.
IOU_FLOOR = 0.1
EPS = 1e-7


class Assignment(NamedTuple):
    """`topk` pairs of a prior and a box for each labelled row. Pairs that are only padding have zero weight."""

    images: torch.Tensor
    priors: torch.Tensor
    boxes: torch.Tensor
    weights: torch.Tensor
    scores: torch.Tensor  # images, priors, classes: the targets
    labelled: torch.Tensor  # the same shape: where a target of zero is known to be true


@TASK_UTILS.register_module()
class ThinBoxAssigner(BatchTaskAlignedAssigner):
    """Gives every box a positive.

    Upstream needs a grid centre inside the box, so a crack that lies between two rows is learnt as background. Here a
    side shorter than `min_side`, the finest stride, counts as that long in the search for candidates. The targets stay
    the true boxes.
    """

    def __init__(self, *args: Any, min_side: float = 8, eps: float = 1e-30, **kwargs: Any) -> None:
        # The sixth power of a thin box's IoU is far below upstream's eps, which would zero its target.
        super().__init__(*args, eps=eps, **kwargs)
        self.min_side = min_side

    def get_box_metrics(
        self,
        pred_bboxes: torch.Tensor,
        pred_scores: torch.Tensor,
        gt_labels: torch.Tensor,
        gt_bboxes: torch.Tensor,
        batch_size: int,
        num_gt: int,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        overlap = self.overlap(pred_bboxes.permute(2, 0, 1)[:, :, None], gt_bboxes.permute(2, 0, 1)[..., None])
        return self.alignment(pred_scores.mT.take_along_dim(gt_labels.long(), 1), overlap), overlap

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
    ) -> tuple[torch.Tensor, ...]:
        alignment, overlap = self.get_box_metrics(pred_bboxes, pred_scores, gt_labels, gt_bboxes, batch_size, num_gt)
        inside = self.covered(gt_bboxes.flatten(0, 1), priors).view_as(overlap) * pad_bbox_flag
        best = self.select_topk_candidates(alignment * inside, topk_mask=pad_bbox_flag.repeat(1, 1, self.topk).bool())
        return best * inside, alignment, overlap * inside

    def covered(self, true: torch.Tensor, centres: torch.Tensor) -> torch.Tensor:
        """For each box, the priors that are its candidates."""
        middle, size = (true[:, :2] + true[:, 2:]) / 2, true[:, 2:] - true[:, :2]
        reach = size.clamp(min=self.min_side + 0.01) / 2
        across, down = ((centres[:, axis] - middle[:, axis, None]).abs() < reach[:, axis, None] for axis in (0, 1))
        return across & down & (size.sum(1, keepdim=True) > 0)

    def alignment(self, score: torch.Tensor, overlap: torch.Tensor) -> torch.Tensor:
        # The floor comes before the power, whose subnormal results would be slow on a CPU.
        floored = overlap.clamp(min=self.eps ** (1 / self.beta))
        return (score.pow(self.alpha) * floored.pow(self.beta)).clamp(min=self.eps)

    def match(self, boxes: torch.Tensor, scores: torch.Tensor, centres: torch.Tensor, rows: torch.Tensor) -> Assignment:
        """The same assignment as `forward`, in fixed shapes. `rows` lists the boxes of the whole batch."""
        image_count, prior_count, class_count = scores.shape
        images, labels, true = rows[:, 0].long(), rows[:, 1].long(), rows[:, 2:]
        is_region, labels = labels[:, None] < 0, torch.maximum(labels, ~labels)
        covered = self.covered(true, centres)
        inside = covered & ~is_region

        overlap = self.overlap(boxes.permute(2, 0, 1).contiguous()[:, images], true.T[..., None]) * inside
        planes = images * class_count + labels
        score = scores.transpose(1, 2).flatten(0, 1)[planes]
        alignment = self.alignment(score, overlap) * inside
        best, priors = alignment.topk(min(self.topk, prior_count), dim=1)
        chosen = (best > 0).flatten().float()
        claimants = torch.arange(len(rows), device=rows.device)[:, None].expand_as(priors).flatten()
        pair_images, priors = images[claimants], priors.flatten()

        # A prior that several boxes claim goes to the box that it overlaps most, and counts once.
        cells = pair_images * prior_count + priors
        claims = chosen.new_zeros(image_count * prior_count).index_add_(0, cells, chosen)
        by_image = images[:, None].expand_as(overlap)
        most = overlap.new_zeros(image_count, prior_count).scatter_reduce_(0, by_image, overlap, "amax")
        order = torch.arange(len(rows), 0, -1, device=rows.device, dtype=overlap.dtype)[:, None]
        first = torch.zeros_like(most).scatter_reduce_(0, by_image, order * (overlap == most[images]), "amax")
        owners = torch.where(claims[cells] > 1, len(rows) - first.flatten()[cells].long(), claimants)

        alignment, overlap = alignment[owners, priors] * chosen, overlap[owners, priors] * chosen
        top_alignment, top_overlap = (
            values.new_zeros(len(rows)).scatter_reduce_(0, owners, values, "amax")[owners]
            for values in (alignment, overlap)
        )
        weights = alignment * top_overlap / (top_alignment + self.eps) / claims[cells].clamp(min=1)
        targets = weights.new_zeros(scores.numel()).index_add_(0, cells * class_count + labels[owners], weights)
        regions = weights.new_zeros(image_count * class_count, prior_count)
        regions.index_add_(0, planes, (covered & is_region).float())
        # On a labelled box, the other classes are known to be absent.
        labelled = (regions.view(image_count, class_count, -1).mT == 0) | (claims.view(image_count, -1, 1) > 0)
        # A box of no size would make the loss NaN, whatever its weight.
        stand_in = torch.cat([centres[priors] - 1, centres[priors] + 1], 1)
        matched = torch.where(weights[:, None] > 0, true[owners], stand_in)
        return Assignment(pair_images, priors, matched, weights, targets.view_as(scores), labelled)

    def overlap(self, first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
        """IoU or Complete IoU.

        The corners are the first dimension, which is several times faster on a CPU than the last.
        """
        (x1, y1, x2, y2), (u1, v1, u2, v2) = first, second
        width, height, other_width, other_height = x2 - x1, y2 - y1, u2 - u1, v2 - v1
        across, down = x2.minimum(u2) - x1.maximum(u1), y2.minimum(v2) - y1.maximum(v1)
        shared = across.clamp(min=0) * down.clamp(min=0)
        iou = shared / (width * height + other_width * other_height - shared + EPS)
        if not self.use_ciou:
            return iou
        diagonal = (width + other_width - across).square() + (height + other_height - down).square() + EPS
        distance = ((x1 + x2 - (u1 + u2)).square() + (y1 + y2 - (v1 + v2)).square()) / 4
        shape = (
            4 / math.pi**2 * ((other_width / (other_height + EPS)).atan() - (width / (height + EPS)).atan()).square()
        )
        return torch.maximum(iou - distance / diagonal - shape.square() / (shape - iou + 1 + EPS), IOU_FLOOR * iou)
