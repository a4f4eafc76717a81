"""Colour augmentation."""

import cv2
import numpy as np
from mmengine.registry import TRANSFORMS
from mmyolo.datasets.transforms import YOLOv5HSVRandomAug

from rdd.plugin.transforms.boxes import Sample

LEVELS = np.arange(256)[:, None]


@TRANSFORMS.register_module()
class JitterColour(YOLOv5HSVRandomAug):
    """mmyolo's gains on hue, saturation and value, through one table instead of a split and a merge."""

    def __init__(self, gains: tuple[float, float, float] = (0.015, 0.7, 0.4)) -> None:
        super().__init__(*gains)

    def transform(self, results: Sample) -> Sample:
        gains = (self.hue_delta, self.saturation_delta, self.value_delta)
        if not any(gains):
            return results
        table = LEVELS * (1 + np.random.uniform(-1, 1, 3) * gains)
        table[:, 0] %= 180
        hsv = cv2.cvtColor(results["img"], cv2.COLOR_BGR2HSV)
        cv2.LUT(hsv, table.clip(0, 255).astype(np.uint8)[None], dst=hsv)
        results["img"] = cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR, dst=hsv)
        return results
