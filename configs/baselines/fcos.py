_base_ = "../_base_/mmdet.py"

detector = "mmdet::fcos/fcos_r50-caffe_fpn_gn-head_1x_coco.py"
