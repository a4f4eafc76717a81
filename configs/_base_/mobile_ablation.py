_base_ = "yolov8.py"

# YOLOv8n's neck and head on an ImageNet backbone. COCO weights would favour the plain row of the ablation.
model = dict(
    backbone=dict(
        _delete_=True,
        type="TimmPyramid",
        model_name="mobilenetv4_conv_small.e2400_r224_in1k",
        pretrained=True,
        frozen_stages=4,
        out_channels=[64, 128, 256],
    ),
    test_cfg=dict(nms_pre=3000, max_per_img=100, nms=dict(iou_threshold=0.5)),
)

# A few minutes of one CPU core on 2,000 images.
img_size = 256
max_epochs = 3
plain_epochs = 1
mosaic_tries = 6
affine_scale = 0.3
empty_repeats = 0.12
optim_wrapper = dict(
    optimizer=dict(type="RDDMuon", lr=0.002, weight_decay=0.05), paramwise_cfg=dict(backbone_lr_mult=0.7)
)
schedule = dict(nominal_batch_size=16, warmup_epochs=0.3)
ema = dict(momentum=0.03, gamma=50)
default_hooks = dict(checkpoint=dict(max_keep_ckpts=1))

# The last weights are scored: choosing an epoch on the scored images would flatter the noisiest row.
val_dataloader = val_evaluator = val_cfg = None
