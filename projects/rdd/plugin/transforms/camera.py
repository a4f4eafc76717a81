"""Augmentation towards the cameras that people drive with."""

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS

from rdd.plugin.transforms.boxes import Sample, clip_to

WIDE = 16 / 9
BLUR_LENGTHS = (3, 5, 7)
JPEG_QUALITIES = (20, 70)
EXPOSURES, GAMMAS, MAX_NOISE = (0.35, 0.8), (1.0, 1.4), 5.0


def with_mirrored_sides(pixels: np.ndarray) -> np.ndarray:
    height, width = pixels.shape[:2]
    margin = min(width, round((height * WIDE - width) / 2))
    return cv2.copyMakeBorder(pixels, 0, 0, margin, margin, cv2.BORDER_REFLECT) if margin > 0 else pixels


def widened(pixels: np.ndarray, boxes: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A 16:9 frame, whose sides are mirror images of the picture's own.

    RDD2022's pictures are square. In a dash-cam's frame of the same width, damage is little over half as large.
    """
    height, width = pixels.shape[:2]
    frame = with_mirrored_sides(pixels)
    if not (margin := (frame.shape[1] - width) // 2):
        return pixels, boxes, labels
    mirrored = boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1)
    boxes = np.concatenate([boxes, mirrored, mirrored + (2 * width, 0) * 2]) + (margin, 0) * 2
    return frame, *clip_to((0, 0, width + 2 * margin, height), boxes, np.tile(labels, 3))


def blurred(pixels: np.ndarray) -> np.ndarray:
    """A streak in any direction, as from speed or shake."""
    length = int(np.random.choice(BLUR_LENGTHS))
    streak = np.zeros((length, length), np.float32)
    streak[length // 2] = 1
    turn = cv2.getRotationMatrix2D((length // 2,) * 2, np.random.uniform(0, 180), 1)
    streak = cv2.warpAffine(streak, turn, streak.shape)
    return cv2.filter2D(pixels, -1, streak / streak.sum())


def darkened(pixels: np.ndarray, exposures: tuple[float, float] = EXPOSURES) -> np.ndarray:
    """Less light, and the sensor's noise that comes with it."""
    table = 255 * np.random.uniform(*exposures) * np.linspace(0, 1, 256) ** np.random.uniform(*GAMMAS)
    noise = np.random.normal(0, np.random.uniform(0, MAX_NOISE), (*pixels.shape[:2], 1))
    return (table[pixels] + noise).clip(0, 255).astype(np.uint8)


def compressed(pixels: np.ndarray) -> np.ndarray:
    _, data = cv2.imencode(".jpg", pixels, (cv2.IMWRITE_JPEG_QUALITY, np.random.randint(*JPEG_QUALITIES)))
    return cv2.imdecode(data, cv2.IMREAD_COLOR)


@TRANSFORMS.register_module()
class CameraFaults(BaseTransform):
    """Motion blur, low light and compression, each with its probability, in the order that a camera causes them."""

    def __init__(self, blur: float = 0.0, low_light: float = 0.0, compress: float = 0.0) -> None:
        self.faults = [(blurred, blur), (darkened, low_light), (compressed, compress)]

    def transform(self, results: Sample) -> Sample:
        for fault, prob in self.faults:
            if prob and np.random.rand() < prob:
                results["img"] = fault(results["img"])
        return results
