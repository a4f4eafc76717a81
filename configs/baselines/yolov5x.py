_base_ = "../_base_/anchor_based.py"

anchors = [[(10, 13), (16, 30), (33, 23)], [(30, 61), (62, 45), (59, 119)], [(116, 90), (156, 198), (373, 326)]]
__widths = [256, 512, 1024]
__size = dict(deepen_factor=1.33, widen_factor=1.25)
model = dict(
    backbone=dict(type="YOLOv5CSPDarknet", **__size),
    neck=dict(type="YOLOv5PAFPN", in_channels=__widths, out_channels=__widths, num_csp_blocks=3, **__size),
    bbox_head=dict(
        type="RDDYOLOv5Head", head_module=dict(type="RDDYOLOv5HeadModule", in_channels=__widths, widen_factor=1.25)
    ),
)
mixup_prob = 0.1
load_from = (
    "https://download.openmmlab.com/mmyolo/v0/yolov5/yolov5_x-v61_syncbn_fast_8xb16-300e_coco/"
    "yolov5_x-v61_syncbn_fast_8xb16-300e_coco_20230305_152943-00776a4b.pth"
)
