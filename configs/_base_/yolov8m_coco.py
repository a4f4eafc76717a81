_base_ = "yolov8.py"

deepen_factor = 0.67
widen_factor = 0.75
last_channels = 768
affine_scale = 0.9
mixup_prob = 0.1
load_from = (
    "https://download.openmmlab.com/mmyolo/v0/yolov8/yolov8_m_syncbn_fast_8xb16-500e_coco/"
    "yolov8_m_syncbn_fast_8xb16-500e_coco_20230115_192200-c22e560a.pth"
)
