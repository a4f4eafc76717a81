# The teacher of the bundled model; see docs/model_card.md.
_base_ = "rdd::rdd_yolo_dino.py"

model = dict(backbone=dict(model_name="vit_base_patch14_dinov2.lvd142m", drop_path_rate=0.15))
img_size = 512
affine_scale = 0.5
repeats = dict(China=0.6, Czech=1.3, India=1.6, Japan=3.0, pothole=1.0)
max_epochs = val_interval = 15
plain_epochs = 2
ema = dict(momentum=0.001)
compile_network = True
default_hooks = dict(checkpoint=dict(interval=15))
