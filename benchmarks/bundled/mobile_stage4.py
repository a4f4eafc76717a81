# The bundled model's fourth stage, in which `--teacher` labels more windscreen views; see docs/model_card.md.
_base_ = "rdd::rdd_yolo_mobile.py"

unlabelled_sets = ("data/windscreens",)
teacher_weight = 0
img_size = 448
warm_sizes = ((0.5, 0.79), (0.8, 0.86))
repeats = dict(China=0.45, Czech=1.3, India=1.3, Japan=2.0, pothole=0.9)
empty_repeats = dict(windscreens=0.05)
mixup_prob = 0.15
max_epochs = 7
plain_epochs = 1
val_interval = 7
optim_wrapper = dict(optimizer=dict(lr=0.0006))
