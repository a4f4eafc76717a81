_base_ = "yolov7.py"

__leaky = dict(type="LeakyReLU", negative_slope=0.1, inplace=True)
model = dict(
    backbone=dict(arch="Tiny", act_cfg=__leaky),
    neck=dict(
        is_tiny_version=True,
        in_channels=[128, 256, 512],
        out_channels=[64, 128, 256],
        block_cfg=dict(_delete_=True, type="TinyDownSampleBlock", middle_ratio=0.25),
        act_cfg=__leaky,
        use_repconv_outs=False,
    ),
    bbox_head=dict(
        head_module=dict(in_channels=[128, 256, 512]), loss_cls=dict(loss_weight=0.5), loss_obj=dict(loss_weight=1.0)
    ),
)
schedule = dict(final_lr_ratio=0.01)
affine_scale = 0.5
translate = 0.1
mixup_prob = 0.05
load_from = (
    "https://download.openmmlab.com/mmyolo/v0/yolov7/yolov7_tiny_syncbn_fast_8x16b-300e_coco/"
    "yolov7_tiny_syncbn_fast_8x16b-300e_coco_20221126_102719-0ee5bbdf.pth"
)
