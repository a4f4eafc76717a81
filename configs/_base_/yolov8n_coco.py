_base_ = "yolov8.py"

deepen_factor = 0.33
widen_factor = 0.25
last_channels = 1024
load_from = (
    "https://download.openmmlab.com/mmyolo/v0/yolov8/yolov8_n_syncbn_fast_8xb16-500e_coco/"
    "yolov8_n_syncbn_fast_8xb16-500e_coco_20230114_131804-88c11cdb.pth"
)
