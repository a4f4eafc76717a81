# The bundled model's third stage; see docs/model_card.md.
_base_ = "rdd::rdd_yolo_mobile.py"

img_size = 512
warm_sizes = ((0.6, 0.69), (0.9, 0.81))
repeats = dict(China=0.6, Czech=1.3, India=1.6, Japan=4.0, pothole=1.2)
mixup_prob = 0.15
max_epochs = 10
plain_epochs = 1
