_base_ = "yolov8.py"

deepen_factor = 1.0
widen_factor = 1.0
last_channels = 512
affine_scale = 0.9
mixup_prob = 0.15
load_from = (
    "https://download.openmmlab.com/mmyolo/v0/yolov8/yolov8_l_syncbn_fast_8xb16-500e_coco/"
    "yolov8_l_syncbn_fast_8xb16-500e_coco_20230217_182526-189611b6.pth"
)
