_base_ = "../_base_/mobile_ablation.py"

model = dict(neck=dict(downsample_cfg=dict(type="GhostConv")))
