_base_ = "rdd_yolo_v8n.py"

# `model_name` takes any timm model that has feature maps of strides 8, 16 and 32.
model = dict(
    backbone=dict(
        _delete_=True,
        type="TimmPyramid",
        model_name="mobilenetv4_conv_small.e2400_r224_in1k",
        pretrained=True,
        out_channels=[64, 128, 256],
        plugins=[dict(cfg=dict(type="SimAM"))],
    ),
    # A crack has no sharp ends, so its duplicate boxes overlap less than those of COCO's objects.
    test_cfg=dict(nms=dict(iou_threshold=0.5)),
)
load_from = None

# The bundled model's recipe, for few images and few CPU hours: small sizes first, and a step for every batch.
img_size = 416
warm_sizes = ((0.45, 0.6), (0.85, 0.77))
mosaic_tries = 6
affine_scale = 0.35
max_epochs = 65
plain_epochs = 5
val_interval = 5
optim_wrapper = dict(
    optimizer=dict(type="AdamW", lr=0.0015, weight_decay=0.05), paramwise_cfg=dict(backbone_lr_mult=0.4)
)
default_hooks = dict(
    schedule=dict(nominal_batch_size=16, warmup_epochs=2),
    ema=dict(momentum=0.002, gamma=500),
    checkpoint=dict(half=True),
)
