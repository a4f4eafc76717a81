_base_ = "../_base_/mmdet.py"

detector = "mmdet::faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py"
