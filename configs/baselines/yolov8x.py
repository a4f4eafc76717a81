_base_ = "../_base_/yolov8x_coco.py"
