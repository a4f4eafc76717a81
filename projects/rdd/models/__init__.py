"""Network components. Importing this package registers them."""

import rdd.compat  # noqa: F401
from rdd.models.anchor_heads import RDDYOLOv5Head, RDDYOLOv7Head
from rdd.models.assigner import ThinBoxAssigner
from rdd.models.bilinear_upsample import BilinearUpsample
from rdd.models.binary_loss import SmoothedBCELoss
from rdd.models.coord_attention import CoordAttention
from rdd.models.ghost_conv import GhostConv
from rdd.models.simam import SimAM
from rdd.models.timm_backbone import TimmPyramid
from rdd.models.yolov7_neck import RDDYOLOv7PAFPN
from rdd.models.yolov8_head import RDDYOLOv8Head, RDDYOLOv8HeadModule
from rdd.models.yolov8_neck import RDDYOLOv8PAFPN

__all__ = [
    "BilinearUpsample",
    "CoordAttention",
    "GhostConv",
    "RDDYOLOv5Head",
    "RDDYOLOv7Head",
    "RDDYOLOv7PAFPN",
    "RDDYOLOv8Head",
    "RDDYOLOv8HeadModule",
    "RDDYOLOv8PAFPN",
    "SimAM",
    "SmoothedBCELoss",
    "ThinBoxAssigner",
    "TimmPyramid",
]
