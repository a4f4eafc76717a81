# The budget and optimiser under which Ultralytics' YOLOv8n was measured from scratch, but a step for every batch.
_base_ = "../../configs/yolov7_tiny.py"

img_size = 320
max_epochs = 30
plain_epochs = 10
val_interval = 5
load_from = None
drop_unlabelled = False
sibling_sets = ()
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=0.00125))
schedule = dict(nominal_batch_size=16)
# At the recipe's 1.0, objectness gives a new backbone about 2% of its gradient, too little to tell cracks from road.
model = dict(bbox_head=dict(loss_obj=dict(loss_weight=16.0)))
