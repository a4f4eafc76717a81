_base_ = "../_base_/resnet50_fpn.py"

model = dict(
    type="FCOS",
    # Its COCO weights come from Caffe's ResNet.
    data_preprocessor=dict(mean=[102.9801, 115.9465, 122.7717], std=[1.0] * 3, bgr_to_rgb=False),
    backbone=dict(style="caffe"),
    neck=dict(start_level=1, add_extra_convs="on_output", relu_before_extra_convs=True),
    bbox_head=dict(type="FCOSHead", num_classes="${num_classes}", in_channels=256, strides=[8, 16, 32, 64, 128]),
    test_cfg=dict(nms_pre=1000, score_thr=0.001, nms=dict(type="nms", iou_threshold=0.5), max_per_img=100),
)
load_from = (
    "https://download.openmmlab.com/mmdetection/v2.0/fcos/fcos_r50_caffe_fpn_gn-head_1x_coco/"
    "fcos_r50_caffe_fpn_gn-head_1x_coco-821213aa.pth"
)
