_base_ = "../_base_/mmdet.py"

__layers = dict(norm_cfg=dict(type="BN"), act_cfg=dict(type="SiLU", inplace=True))
model = dict(
    type="RTMDet",
    data_preprocessor=dict(mean=[103.53, 116.28, 123.675], std=[57.375, 57.12, 58.395], bgr_to_rgb=False),
    backbone=dict(type="CSPNeXt", deepen_factor=0.167, widen_factor=0.375, **__layers),
    neck=dict(type="CSPNeXtPAFPN", in_channels=[96, 192, 384], out_channels=96, num_csp_blocks=1, **__layers),
    bbox_head=dict(
        type="RTMDetSepBNHead",
        num_classes="${num_classes}",
        in_channels=96,
        feat_channels=96,
        stacked_convs=2,
        with_objectness=False,
        anchor_generator=dict(type="MlvlPointGenerator", offset=0, strides=[8, 16, 32]),
        bbox_coder=dict(type="DistancePointBBoxCoder"),
        loss_cls=dict(type="QualityFocalLoss"),
        loss_bbox=dict(type="GIoULoss", loss_weight=2.0),
        **__layers,
    ),
    train_cfg=dict(assigner=dict(type="DynamicSoftLabelAssigner", topk=13), allowed_border=-1, pos_weight=-1),
    test_cfg=dict(nms_pre=30000, score_thr=0.001, nms=dict(type="nms", iou_threshold=0.65), max_per_img=300),
)
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=0.001, weight_decay=0.05))
max_epochs = 180
load_from = (
    "https://download.openmmlab.com/mmdetection/v3.0/rtmdet/rtmdet_tiny_8xb32-300e_coco/"
    "rtmdet_tiny_8xb32-300e_coco_20220902_112414-78e30dcc.pth"
)
