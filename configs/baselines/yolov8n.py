_base_ = "../_base_/yolov8n_coco.py"
