_base_ = "anchor_based.py"

anchors = [[(12, 16), (19, 36), (40, 28)], [(36, 75), (76, 55), (72, 146)], [(142, 110), (192, 243), (459, 401)]]
model = dict(
    backbone=dict(type="YOLOv7Backbone", arch="L"),
    neck=dict(
        type="RDDYOLOv7PAFPN",
        in_channels=[512, 1024, 1024],
        out_channels=[128, 256, 512],
        block_cfg=dict(type="ELANBlock", middle_ratio=0.5, block_ratio=0.25, num_blocks=4, num_convs_in_block=1),
    ),
    bbox_head=dict(
        type="RDDYOLOv7Head",
        head_module=dict(type="RDDYOLOv7HeadModule", in_channels=[256, 512, 1024]),
        simota_candidate_topk=10,
    ),
)
translate = 0.2
mixup_prob = 0.15
load_from = (
    "https://download.openmmlab.com/mmyolo/v0/yolov7/yolov7_l_syncbn_fast_8x16b-300e_coco/"
    "yolov7_l_syncbn_fast_8x16b-300e_coco_20221123_023601-8113c0eb.pth"
)
