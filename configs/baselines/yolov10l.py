_base_ = "yolov8l.py"

model = dict(
    backbone=dict(type="RDDYOLOv10Backbone"),
    neck=dict(type="RDDYOLOv10PAFPN"),
    bbox_head=dict(type="RDDYOLOv10Head", head_module=dict(type="RDDYOLOv10HeadModule")),
    # An IoU of 1 turns NMS off, which YOLOv10 does not need.
    test_cfg=dict(nms=dict(iou_threshold=1.0), nms_pre=3000),
)
# OpenMMLab has no COCO weights for it: convert yolov10l.pt with `rdd import`, and pass the result as --pretrained.
load_from = None
