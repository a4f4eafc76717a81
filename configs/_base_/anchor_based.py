_base_ = "detector.py"

model = dict(
    bbox_head=dict(
        classes="${classes}",
        anchors="${anchors}",
        # The head scales the weight of loss_cls by the number of classes, and that of loss_obj by the image's area.
        loss_cls=dict(type="SmoothedBCELoss", loss_weight=0.3),
        loss_obj=dict(type="SmoothedBCELoss", loss_weight=0.7),
        loss_bbox=dict(
            type="IoULoss", iou_mode="ciou", bbox_format="xywh", reduction="mean", loss_weight=0.05, return_iou=True
        ),
    ),
    test_cfg=dict(nms=dict(iou_threshold=0.65)),
)
schedule = dict(final_lr_ratio=0.1)
affine_scale = 0.9
plain_epochs = 0
