# `make demo`: RDD-YOLO-n from scratch on the synthetic sample. It shows the pipeline, not real accuracy.
_base_ = "../rdd_yolo_v8n.py"

img_size = 128
max_epochs = 24
batch_size = 8
val_interval = 4
affine_scale = 0.2
mosaic_prob = 0.0
load_from = None
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=0.003))
schedule = dict(nominal_batch_size=8)
