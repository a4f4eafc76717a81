"""The labels of a sample, under mmdet's keys.

A region in which class `c` is not labelled is an ignored instance to mmdet. In arrays its label is `~c`.
In a run with a surface head, every sample has a mask under `MASK`, of its image's size.
"""

from typing import Any

import cv2
import numpy as np

from rdd.detections import box_area

Sample = dict[str, Any]
MASK = "gt_seg_map"
MIN_VISIBLE_SHARE = 0.1
MIN_LENGTH = 2


def labelled_boxes(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Boxes and labels as the dataset gave them."""
    instances = sample.get("instances", [])
    boxes = np.array([instance["bbox"] for instance in instances], np.float32).reshape(-1, 4)
    labels = [
        ~instance["bbox_label"] if instance.get("ignore_flag") else instance["bbox_label"] for instance in instances
    ]
    return boxes, np.array(labels, np.int64)


def current_boxes(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Boxes and labels as the last transform left them; mmdet's transforms may have wrapped the boxes."""
    boxes, labels = sample["gt_bboxes"], sample["gt_bboxes_labels"]
    labels = np.where(sample.get("gt_ignore_flags", False), ~labels, labels)
    return boxes if isinstance(boxes, np.ndarray) else boxes.numpy(), labels


def update(
    sample: Sample, pixels: np.ndarray, boxes: np.ndarray, labels: np.ndarray, mask: np.ndarray | None = None
) -> Sample:
    if mask is not None:
        sample[MASK] = mask
    sample.update(
        img=pixels,
        img_shape=pixels.shape[:2],
        gt_bboxes=boxes.astype(np.float32),
        gt_bboxes_labels=np.where(labels < 0, ~labels, labels),
        gt_ignore_flags=labels < 0,
    )
    return sample


def clip_to(window: tuple[int, ...], boxes: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Clips boxes to a window, and drops those that are barely visible. Thin boxes stay, since cracks are thin."""
    clipped = boxes.clip(window[:2] * 2, window[2:] * 2)
    length = (clipped[:, 2:] - clipped[:, :2]).max(axis=1)
    keep = (box_area(clipped) > MIN_VISIBLE_SHARE * box_area(boxes) * (labels >= 0)) & (length >= MIN_LENGTH)
    return clipped[keep], labels[keep]


def resized_mask(mask: np.ndarray, width: int, height: int) -> np.ndarray:
    return cv2.resize(mask, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
