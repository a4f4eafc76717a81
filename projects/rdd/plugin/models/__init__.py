"""Network components. Importing this package registers them."""

from rdd.plugin.models.backbones.timm_pyramid import TimmPyramid
from rdd.plugin.models.blocks.bilinear_upsample import BilinearUpsample
from rdd.plugin.models.blocks.binary_loss import SmoothedBCELoss
from rdd.plugin.models.blocks.coord_attention import CoordAttention
from rdd.plugin.models.blocks.ghost_conv import GhostConv
from rdd.plugin.models.blocks.simam import SimAM
from rdd.plugin.models.yolov7.head import RDDYOLOv5Head, RDDYOLOv7Head
from rdd.plugin.models.yolov7.neck import RDDYOLOv7PAFPN
from rdd.plugin.models.yolov8.assigner import ThinBoxAssigner
from rdd.plugin.models.yolov8.head import RDDYOLOv8Head, RDDYOLOv8HeadModule
from rdd.plugin.models.yolov8.neck import RDDYOLOv8PAFPN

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
