_base_ = "../_base_/mobile_ablation.py"

model = dict(neck=dict(upsample_cfg=dict(type="BilinearUpsample")))
