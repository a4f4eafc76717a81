"""Transforms that move the pixels of a finished training image."""

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS

from rdd.inference.letterbox import PAD_VALUE
from rdd.plugin.transforms.boxes import MASK, Sample, clip_to, current_boxes, update


@TRANSFORMS.register_module()
class MirrorImage(BaseTransform):
    """Flips left and right. mmdet's RandomFlip leaves a strided view, which makes every later step slow."""

    def __init__(self, prob: float = 0.5) -> None:
        self.prob = prob

    def transform(self, results: Sample) -> Sample:
        if np.random.rand() >= self.prob:
            return results
        boxes, labels = current_boxes(results)
        width = results["img"].shape[1]
        mirrored = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (width, 0, width, 0)
        mask = cv2.flip(results[MASK], 1) if MASK in results else None
        return update(results, cv2.flip(results["img"], 1), mirrored, labels, mask)


@TRANSFORMS.register_module()
class ShearAndPerspective(BaseTransform):
    """Warps about the centre, by at most `shear` degrees and `perspective` per pixel along each axis."""

    def __init__(self, shear: float = 0.0, perspective: float = 0.0) -> None:
        self.shear, self.perspective = shear, perspective

    def transform(self, results: Sample) -> Sample:
        if not self.shear and not self.perspective:
            return results
        height, width = results["img"].shape[:2]
        warp = np.eye(3)
        warp[[0, 1], [1, 0]] = np.tan(np.radians(np.random.uniform(-self.shear, self.shear, 2)))
        warp[2, :2] = np.random.uniform(-self.perspective, self.perspective, 2)
        # OpenCV counts from the first pixel's centre, boxes from its corner.
        matrix = about(warp, (width - 1) / 2, (height - 1) / 2)
        pixels = cv2.warpPerspective(results["img"], matrix, (width, height), borderValue=(PAD_VALUE,) * 3)
        mask = results.get(MASK)
        mask = None if mask is None else cv2.warpPerspective(mask, matrix, (width, height), flags=cv2.INTER_NEAREST)
        boxes, labels = current_boxes(results)
        corners = (
            np.insert(boxes[:, [[0, 1], [2, 1], [2, 3], [0, 3]]], 2, 1, axis=2) @ about(warp, width / 2, height / 2).T
        )
        corners = corners[..., :2] / corners[..., 2:]
        boxes = np.concatenate([corners.min(axis=1), corners.max(axis=1)], axis=1)
        return update(results, pixels, *clip_to((0, 0, width, height), boxes, labels), mask)


def about(warp: np.ndarray, x: float, y: float) -> np.ndarray:
    shift = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]])
    return shift @ warp @ np.linalg.inv(shift)
