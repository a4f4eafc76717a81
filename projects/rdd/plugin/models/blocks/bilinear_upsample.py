"""Bilinear upsampling, as in section 3.3 of the RDD-YOLO paper."""

from mmengine.registry import MODELS
from torch import nn


@MODELS.register_module()
class BilinearUpsample(nn.Upsample):
    def __init__(self, scale_factor: float = 2, align_corners: bool = True) -> None:
        super().__init__(scale_factor=scale_factor, mode="bilinear", align_corners=align_corners)
