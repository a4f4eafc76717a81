"""Simulates views in which the road cannot be judged, so that a surface head learns not to call them undamaged."""

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS

from rdd.plugin.transforms.boxes import MASK, Sample, current_boxes, update
from rdd.plugin.transforms.camera import darkened
from rdd.surface import Mask

NIGHT_EXPOSURES = (0.0, 0.16)
GLARE_CONTRASTS = (0.0, 0.1)
DEFOCUS = (0.006, 0.03)  # the blur's sigma, as a share of the long side


def night(pixels: np.ndarray) -> np.ndarray:
    return darkened(pixels, NIGHT_EXPOSURES)


def glare(pixels: np.ndarray) -> np.ndarray:
    contrast = np.random.uniform(*GLARE_CONTRASTS)
    return cv2.convertScaleAbs(pixels, alpha=contrast, beta=np.random.uniform(200, 255))


def defocus(pixels: np.ndarray) -> np.ndarray:
    sigma = max(pixels.shape) * np.exp(np.random.uniform(*np.log(DEFOCUS)))
    return cv2.GaussianBlur(pixels, (0, 0), sigma)


def obstacle(pixels: np.ndarray) -> np.ndarray:
    """Something plain and close to the lens, such as a wiper or a lorry's back."""
    colour = np.random.uniform(0, 1) ** 2 * 220 + np.random.normal(0, 12, 3)
    shades = colour + np.random.normal(0, np.random.uniform(0, 15), (4, 4, 1))
    return cv2.resize(shades.clip(0, 255).astype(np.uint8), pixels.shape[1::-1])


def covered_part(height: int, width: int) -> np.ndarray:
    """A bar or a block at any angle."""
    sides = np.random.uniform((0.05, 0.4), (0.7, 1.5)) * max(height, width)
    corners = cv2.boxPoints((tuple(np.random.rand(2) * (width, height)), tuple(sides), np.random.uniform(0, 180)))
    return cv2.fillConvexPoly(np.zeros((height, width), np.uint8), corners.round().astype(np.int32), 1) > 0


@TRANSFORMS.register_module()
class SpoilView(BaseTransform):
    """With probability `prob`, night, glare, defocus or an obstacle spoils the image or a part of it.

    The mask marks that part as not road, and its boxes are dropped. An image without a mask stays as it is.
    """

    def __init__(self, prob: float = 0.0) -> None:
        self.prob = prob

    def transform(self, results: Sample) -> Sample:
        if MASK not in results or np.random.rand() >= self.prob:
            return results
        pixels, (boxes, labels) = results["img"], current_boxes(results)
        height, width = pixels.shape[:2]
        spoil = (night, night, glare, defocus, defocus, obstacle, obstacle)[np.random.randint(7)]
        is_whole = np.random.rand() < (0.15 if spoil is obstacle else 0.7)
        spoilt = np.ones((height, width), bool) if is_whole else covered_part(height, width)
        x, y = ((boxes[:, :2] + boxes[:, 2:]) / 2).clip(0, (width - 1, height - 1)).astype(int).T
        kept = ~spoilt[y, x] | (labels < 0)
        mask = np.where(spoilt, np.uint8(Mask.REST), results[MASK])
        return update(results, np.where(spoilt[..., None], spoil(pixels), pixels), boxes[kept], labels[kept], mask)
