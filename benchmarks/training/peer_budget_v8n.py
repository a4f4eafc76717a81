# The budget and optimiser under which Ultralytics' YOLOv8n was measured from scratch, with batch 16 and seed 0.
_base_ = "../../configs/rdd_yolo_v8n.py"

img_size = 320
max_epochs = 30
val_interval = 10
load_from = None
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=0.00125))
