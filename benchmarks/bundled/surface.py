# Teaches the bundled model the road's surface, on what build_data.py wrote; see docs/model_card.md.
_base_ = "rdd::rdd_yolo_mobile.py"

sibling_sets = ("pothole", "highways", "windscreens", "pasted", "potholed")
labelled_classes = dict(pothole=("D40",), highways=("D40",), potholed=("D40",))
repeats = dict(
    China=0.2, Czech=0.5, India=0.6, Japan=1.0, pothole=0.45, highways=1.5, windscreens=0.4, pasted=0.25, potholed=0.35
)
empty_repeats = dict(China=0.12, Czech=0.1, highways=0.25)
model = dict(norm_eval=True)
teacher_weight = 1.5
warm_sizes = ()
mosaic_prob = 0.7
mosaic_tries = 2
affine_scale = 0.35
batch_size = 4
max_epochs = val_interval = 4
plain_epochs = 0
optim_wrapper = dict(
    optimizer=dict(lr=0.0002),
    paramwise_cfg=dict(backbone_lr_mult=1.0, custom_keys=dict(surface_head=dict(lr_mult=15))),
)
schedule = dict(warmup_epochs=0.2, warmup_bias_lr=0.0)
ema = dict(momentum=0.004, gamma=200)
