_base_ = "yolov7.py"

anchors = [[(46, 29), (104, 23), (39, 66)], [(86, 75), (206, 36), (91, 149)], [(168, 107), (221, 216), (455, 249)]]
model = dict(
    neck=dict(attention_cfg=dict(type="CoordAttention")),
    bbox_head=dict(loss_cls=dict(label_smoothing=0.1), loss_obj=dict(pos_weight=2.0)),
)
affine_scale = 0.7
shear = 0.01
perspective = 0.0001
mosaic_prob = 0.5
mixup_prob = 0.1
paste_prob = 0.05
