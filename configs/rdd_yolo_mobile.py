_base_ = "rdd_yolo_v8n.py"

model = dict(
    backbone=dict(
        _delete_=True,
        type="TimmPyramid",
        model_name="mobilenetv4_conv_small.e2400_r224_in1k",
        pretrained=True,
        out_channels=[64, 128, 256],
        plugins=[dict(cfg=dict(type="SimAM"))],
    )
)
load_from = None
optim_wrapper = dict(
    optimizer=dict(_delete_=True, type="AdamW", lr=0.002, weight_decay=0.05), paramwise_cfg=dict(backbone_lr_mult=0.5)
)
default_hooks = dict(
    schedule=dict(curve="linear", nominal_batch_size=16, warmup_epochs=2),
    ema=dict(momentum=0.002, gamma=300),
    checkpoint=dict(half=True),
)
