_base_ = "yolov8l.py"

model = dict(
    backbone=dict(type="RDDYOLOv9Backbone"),
    neck=dict(type="RDDYOLOv9PAFPN", in_channels=[512, 512, "${last_channels}"], num_csp_blocks=1),
)
# OpenMMLab has no COCO weights for it: convert yolov9c.pt with `rdd import`, and pass the result as --pretrained.
load_from = None
