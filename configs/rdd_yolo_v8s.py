_base_ = "_base_/yolov8s_coco.py"

model = dict(
    backbone=dict(plugins=[dict(cfg=dict(type="SimAM", e_lambda=1e-4), stages=(False, False, False, True))]),
    neck=dict(downsample_cfg=dict(type="GhostConv"), upsample_cfg=dict(type="BilinearUpsample")),
)
