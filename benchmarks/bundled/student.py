# Teaches the bundled model its boxes, with `--teacher`; see docs/model_card.md.
_base_ = "rdd::rdd_yolo_mobile.py"

model = dict(backbone=dict(frozen_stages=0))
unlabelled_sets = ("data/windscreens", "data/highways")
warm_sizes = ()
batch_size = 32
mosaic_tries = 2
affine_scale = 0.5
mixup_prob = 0.2
# An epoch is three passes, so that the loader restarts less often.
repeats = dict(China=1.6, Czech=3.6, India=6.0, Japan=7.0, pothole=3.3, windscreens=4.0, highways=1.2)
empty_repeats = dict(China=0.3, Czech=0.15, windscreens=0.4, highways=0.4)
max_epochs = val_interval = 17
plain_epochs = 2
optim_wrapper = dict(optimizer=dict(lr=0.0015), paramwise_cfg=dict(backbone_lr_mult=1.0))
schedule = dict(nominal_batch_size=32)
ema = dict(momentum=0.001)
compile_network = True
default_hooks = dict(checkpoint=dict(interval=17))
