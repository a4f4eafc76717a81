_base_ = "../baselines/yolov8x.py"

model = dict(
    backbone=dict(plugins=[dict(cfg=dict(type="SimAM", e_lambda=1e-4), stages=(False, False, False, True))]),
)
