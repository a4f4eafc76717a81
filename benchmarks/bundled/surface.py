# The bundled model's surface stage, on what build_data.py wrote; see docs/model_card.md.
_base_ = "rdd::rdd_yolo_mobile.py"

sibling_sets = ("pothole", "highways", "windscreens", "pasted")
labelled_classes = dict(pothole=("D40",), highways=("D40",))
repeats = dict(China=0.4, Czech=1.0, India=1.2, Japan=2.0, pothole=0.8, highways=4.0, windscreens=0.7, pasted=0.7)
empty_repeats = dict(China=0.12, Czech=0.1, highways=0.32)
warm_sizes = ()
mosaic_prob = 0.7
mosaic_tries = 2
affine_scale = 0.35
batch_size = 8
max_epochs = val_interval = 6
plain_epochs = 0
optim_wrapper = dict(
    optimizer=dict(lr=0.0003),
    paramwise_cfg=dict(backbone_lr_mult=1.0, custom_keys=dict(surface_head=dict(lr_mult=10))),
)
schedule = dict(warmup_epochs=0.1, warmup_bias_lr=0.0)
ema = dict(momentum=0.005, gamma=200)
