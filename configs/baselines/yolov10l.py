_base_ = "yolov8l.py"

model = dict(
    backbone=dict(type="RDDYOLOv10Backbone"),
    neck=dict(type="RDDYOLOv10PAFPN"),
    bbox_head=dict(type="RDDYOLOv10Head", head_module=dict(type="RDDYOLOv10HeadModule")),
    # No overlap exceeds 1, so nothing is suppressed, and the best scores are the result.
    test_cfg=dict(nms=dict(iou_threshold=1.0), nms_pre=3000),
)
# OpenMMLab has no COCO weights for it: convert yolov10l.pt with `rdd import`, and pass the result as --pretrained.
load_from = None
