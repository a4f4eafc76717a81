_base_ = "../baselines/yolov8x.py"

model = dict(neck=dict(upsample_cfg=dict(type="BilinearUpsample")))
