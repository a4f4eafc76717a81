_base_ = "yolov8.py"

deepen_factor = 0.33
widen_factor = 0.5
last_channels = 1024
load_from = (
    "https://download.openmmlab.com/mmyolo/v0/yolov8/yolov8_s_syncbn_fast_8xb16-500e_coco/"
    "yolov8_s_syncbn_fast_8xb16-500e_coco_20230117_180101-5aa5f0f1.pth"
)
