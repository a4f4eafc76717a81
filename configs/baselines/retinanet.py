_base_ = "../_base_/mmdet.py"

detector = "mmdet::retinanet/retinanet_r50_fpn_1x_coco.py"
