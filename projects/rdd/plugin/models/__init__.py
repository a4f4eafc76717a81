"""Network components. Importing this package registers them."""

from rdd.plugin.models.backbones import hybrid_pyramid, timm_pyramid
from rdd.plugin.models.blocks import bilinear_upsample, binary_loss, coord_attention, ghost_conv, simam
from rdd.plugin.models.yolov7 import head as yolov7_head
from rdd.plugin.models.yolov7 import neck as yolov7_neck
from rdd.plugin.models.yolov8 import head as yolov8_head
from rdd.plugin.models.yolov8 import neck as yolov8_neck
from rdd.plugin.models.yolov8 import surface_detector, surface_head
from rdd.plugin.models.yolov9 import backbone as yolov9_backbone
from rdd.plugin.models.yolov9 import neck as yolov9_neck
from rdd.plugin.models.yolov10 import backbone as yolov10_backbone
from rdd.plugin.models.yolov10 import head as yolov10_head
from rdd.plugin.models.yolov10 import neck as yolov10_neck
