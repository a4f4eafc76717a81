_base_ = "../_base_/mmdet.py"

detector = "mmdet::dino/dino-4scale_r50_8xb2-12e_coco.py"
