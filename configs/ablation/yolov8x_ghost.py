_base_ = "../baselines/yolov8x.py"

model = dict(neck=dict(downsample_cfg=dict(type="GhostConv")))
