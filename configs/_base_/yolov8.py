_base_ = "detector.py"

deepen_factor = 0.33
widen_factor = 0.25
last_channels = 1024
load_from = None

__widths = [256, 512, "${last_channels}"]
__size = dict(deepen_factor="${deepen_factor}", widen_factor="${widen_factor}")
model = dict(
    backbone=dict(type="YOLOv8CSPDarknet", last_stage_out_channels="${last_channels}", **__size),
    neck=dict(type="RDDYOLOv8PAFPN", in_channels=__widths, out_channels=__widths, **__size),
    bbox_head=dict(
        type="RDDYOLOv8Head",
        classes="${classes}",
        head_module=dict(type="RDDYOLOv8HeadModule", in_channels=__widths, widen_factor="${widen_factor}"),
        loss_cls=dict(type="SmoothedBCELoss", loss_weight=0.5),
        loss_bbox=dict(type="IoULoss", iou_mode="ciou", bbox_format="xyxy", loss_weight=7.5, return_iou=False),
        loss_dfl=dict(type="mmdet.DistributionFocalLoss", loss_weight=0.375),
    ),
    train_cfg=dict(assigner=dict(type="ThinBoxAssigner", use_ciou=True, topk=10, alpha=0.5, beta=6.0)),
)
