_base_ = "../_base_/mobile_ablation.py"

model = dict(
    backbone=dict(plugins=[dict(cfg=dict(type="SimAM", e_lambda=1e-4))]),
    neck=dict(downsample_cfg=dict(type="GhostConv"), upsample_cfg=dict(type="BilinearUpsample")),
)
