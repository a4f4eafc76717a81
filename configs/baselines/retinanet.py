_base_ = "../_base_/resnet50_fpn.py"

model = dict(
    type="RetinaNet",
    neck=dict(start_level=1, add_extra_convs="on_input"),
    bbox_head=dict(
        type="RetinaHead",
        num_classes="${num_classes}",
        in_channels=256,
        loss_cls=dict(type="FocalLoss", use_sigmoid=True),
        loss_bbox=dict(type="L1Loss"),
    ),
    train_cfg=dict(
        assigner=dict(type="MaxIoUAssigner", pos_iou_thr=0.5, neg_iou_thr=0.4), allowed_border=-1, pos_weight=-1
    ),
    test_cfg=dict(nms_pre=1000, score_thr=0.001, nms=dict(type="nms", iou_threshold=0.5), max_per_img=100),
)
load_from = (
    "https://download.openmmlab.com/mmdetection/v2.0/retinanet/retinanet_r50_fpn_1x_coco/"
    "retinanet_r50_fpn_1x_coco_20200130-c2398f9e.pth"
)
