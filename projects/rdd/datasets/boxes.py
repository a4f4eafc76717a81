"""The labels of a sample, under mmdet's keys."""

from typing import Any

import numpy as np

from rdd.detections import box_area

Sample = dict[str, Any]
MIN_VISIBLE_SHARE = 0.1
MIN_LENGTH = 2


def labelled_boxes(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Boxes and labels as the dataset gave them."""
    instances = sample.get("instances", [])
    boxes = np.array([instance["bbox"] for instance in instances], np.float32).reshape(-1, 4)
    return boxes, np.array([instance["bbox_label"] for instance in instances], np.int64)


def current_boxes(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Boxes and labels as the last transform left them; mmdet's transforms may have wrapped the boxes."""
    boxes = sample["gt_bboxes"]
    return boxes if isinstance(boxes, np.ndarray) else boxes.numpy(), sample["gt_bboxes_labels"]


def update(sample: Sample, pixels: np.ndarray, boxes: np.ndarray, labels: np.ndarray) -> Sample:
    sample.update(
        img=pixels,
        img_shape=pixels.shape[:2],
        gt_bboxes=boxes.astype(np.float32),
        gt_bboxes_labels=labels,
        gt_ignore_flags=np.zeros(len(labels), bool),
    )
    return sample


def clip_to(window: tuple[int, ...], boxes: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What stays visible in a window. Thinness is never a reason to drop a box: that is what cracks look like."""
    clipped = boxes.clip(window[:2] * 2, window[2:] * 2)
    length = (clipped[:, 2:] - clipped[:, :2]).max(axis=1)
    keep = (box_area(clipped) > MIN_VISIBLE_SHARE * box_area(boxes)) & (length >= MIN_LENGTH)
    return clipped[keep], labels[keep]
