"""Merging boxes that mark the same damage."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rdd.detections import Detections, box_iou

MAX_BOXES = 300
FUSION_IOU = 0.55
KEEP_ALL_IOU = 1.0  # as the IoU of NMS


def scores_of(detections: Detections) -> np.ndarray:
    assert detections.scores is not None, "labelled boxes cannot be ranked"
    return detections.scores


def concatenate(parts: Sequence[Detections]) -> Detections:
    """All boxes of several results for one image, which share a class list."""
    return replace(
        parts[0],
        boxes=np.concatenate([part.boxes for part in parts]),
        labels=np.concatenate([part.labels for part in parts]),
        scores=np.concatenate([scores_of(part) for part in parts]),
    )


def best_first(detections: Detections) -> Detections:
    return detections[np.argsort(-scores_of(detections), kind="stable")]


def nms(detections: Detections, iou_thr: float, limit: int = MAX_BOXES) -> Detections:
    """Non-maximum suppression: best first, each box drops those of its class that overlap it by more than `iou_thr`."""
    if len(detections) < 2:
        return detections
    ranked = best_first(detections)
    kept: list[int] = []
    # In blocks, so that the work ends with the limit: a low threshold lets thousands of candidates through.
    for start in range(0, len(ranked), MAX_BOXES):
        rows = np.arange(start, min(start + MAX_BOXES, len(ranked)))
        if kept:
            rows = rows[~_duplicates(ranked[kept], ranked[rows], iou_thr).any(axis=0)]
        block = ranked[rows]
        duplicates = _duplicates(block, block, iou_thr)
        dropped = np.zeros(len(rows), dtype=bool)
        for index, row in enumerate(rows.tolist()):
            if not dropped[index]:
                kept.append(row)
                dropped |= duplicates[index]
        if len(kept) >= limit:
            break
    return ranked[np.array(kept[:limit], dtype=int)]


def _duplicates(first: Detections, second: Detections, iou_thr: float) -> np.ndarray:
    return (first.labels[:, None] == second.labels) & (box_iou(first.boxes, second.boxes) > iou_thr)


def weighted_box_fusion(opinions: Sequence[Detections]) -> Detections:
    """Averages the boxes that several models or views give for one damage (Solovyev et al., 2021).

    Corners are weighted by score. The score is the mean, over all opinions, of each one's best box in the group, so
    that a near-duplicate within one opinion neither raises nor lowers it.
    """
    everything = concatenate(opinions)
    scores = scores_of(everything)
    owners = np.repeat(np.arange(len(opinions)), [len(opinion) for opinion in opinions])
    boxes, weights = np.zeros((len(scores), 4)), np.zeros(len(scores))
    labels, votes = np.zeros(len(scores), dtype=int), np.zeros((len(scores), len(opinions)))
    groups = 0
    for row in np.argsort(-scores, kind="stable"):
        box, label, score = everything.boxes[row], everything.labels[row], scores[row]
        overlaps = box_iou(box[None], boxes[:groups])[0] * (labels[:groups] == label)
        if overlaps.max(initial=0) > FUSION_IOU:
            group = int(overlaps.argmax())
        else:
            group, groups = groups, groups + 1
        weights[group] += score
        boxes[group] += (box - boxes[group]) * (score / weights[group])
        labels[group] = label
        votes[group, owners[row]] = max(votes[group, owners[row]], score)
    fused = replace(everything, boxes=boxes.astype(np.float32), labels=labels, scores=votes.mean(axis=1))
    return best_first(fused[:groups])
