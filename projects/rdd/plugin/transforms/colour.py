"""Colour augmentation."""

import cv2
import numpy as np
from mmengine.registry import TRANSFORMS
from mmyolo.datasets.transforms import YOLOv5HSVRandomAug

from rdd.plugin.transforms.boxes import Sample

ROUNDING_DOWN = np.full((3, 1), -0.499)


@TRANSFORMS.register_module()
class JitterColour(YOLOv5HSVRandomAug):
    """mmyolo's gains on hue, saturation and value, as one matrix product instead of three tables."""

    def __init__(self, gains: tuple[float, float, float] = (0.015, 0.7, 0.4)) -> None:
        super().__init__(*gains)

    def transform(self, results: Sample) -> Sample:
        gains = (self.hue_delta, self.saturation_delta, self.value_delta)
        if not any(gains):
            return results
        matrix = np.hstack([np.diag(1 + np.random.uniform(-1, 1, 3) * gains), ROUNDING_DOWN])
        hsv = cv2.transform(cv2.cvtColor(results["img"], cv2.COLOR_BGR2HSV), matrix)
        results["img"] = cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR, dst=hsv)  # which takes a hue past 180 round the circle
        return results
