_base_ = "rdd_yolo_v8n.py"

# `model_name` takes any timm model that has feature maps of strides 8, 16 and 32.
model = dict(
    type="SurfaceYOLODetector",
    surface_head=dict(type="SurfaceHead"),
    backbone=dict(
        _delete_=True,
        type="TimmPyramid",
        model_name="mobilenetv4_conv_small.e2400_r224_in1k",
        pretrained=True,
        frozen_stages=3,
        out_channels=[64, 128, 256],
        plugins=[dict(cfg=dict(type="SimAM"))],
    ),
    # A crack has no sharp ends, so its duplicate boxes overlap less than those of COCO's objects.
    test_cfg=dict(nms=dict(iou_threshold=0.5)),
)
load_from = None

# Windscreen views and potholes are scarce, and most of Czech's images are empty. Other folders are drawn evenly.
sibling_sets = ("pothole",)
labelled_classes = dict(pothole=("D40",))
repeats = dict(China=0.6, Czech=1.3, India=1.5, Japan=3.0, pothole=1.3)
empty_repeats = dict(China=0.12, Czech=0.12, India=0.12, Japan=0.12)
wide_prob = 0.15
blur_prob = 0.08
compress_prob = 0.15
low_light_prob = 0.06

# For few images and few CPU hours: small sizes first, and a step for every batch.
img_size = 512
warm_sizes = ((0.55, 0.72), (0.85, 0.86))
mosaic_tries = 6
affine_scale = 0.4
max_epochs = 65
plain_epochs = 5
val_interval = 5
optim_wrapper = dict(
    optimizer=dict(type="RDDMuon", lr=0.001, weight_decay=0.05), paramwise_cfg=dict(backbone_lr_mult=0.7)
)
schedule = dict(nominal_batch_size=16, warmup_epochs=0.3)
ema = dict(momentum=0.002, gamma=500)
default_hooks = dict(checkpoint=dict(half=True))
