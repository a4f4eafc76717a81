_base_ = "../_base_/resnet50_fpn.py"


def __training(positive, negative, least, samples, share, **sampler):
    assigner = dict(type="MaxIoUAssigner", pos_iou_thr=positive, neg_iou_thr=negative, min_pos_iou=least)
    sampler = dict(type="RandomSampler", num=samples, pos_fraction=share, **sampler)
    return dict(assigner=assigner, sampler=sampler, allowed_border=-1, pos_weight=-1)


__proposals = dict(max_per_img=1000, min_bbox_size=0, nms=dict(type="nms", iou_threshold=0.7))
model = dict(
    type="FasterRCNN",
    rpn_head=dict(
        type="RPNHead",
        in_channels=256,
        anchor_generator=dict(type="AnchorGenerator", scales=[8], ratios=[0.5, 1.0, 2.0], strides=[4, 8, 16, 32, 64]),
        loss_bbox=dict(type="L1Loss"),
    ),
    roi_head=dict(
        type="StandardRoIHead",
        bbox_roi_extractor=dict(
            type="SingleRoIExtractor",
            roi_layer=dict(type="RoIAlign", output_size=7, use_torchvision=True),
            out_channels=256,
            featmap_strides=[4, 8, 16, 32],
        ),
        bbox_head=dict(type="Shared2FCBBoxHead", num_classes="${num_classes}", loss_bbox=dict(type="L1Loss")),
    ),
    train_cfg=dict(
        rpn=__training(0.7, 0.3, 0.3, 256, 0.5, add_gt_as_proposals=False),
        rpn_proposal=dict(__proposals, nms_pre=2000),
        rcnn=__training(0.5, 0.5, 0.5, 512, 0.25),
    ),
    test_cfg=dict(
        rpn=dict(__proposals, nms_pre=1000),
        rcnn=dict(score_thr=0.001, nms=dict(type="nms", iou_threshold=0.5), max_per_img=100),
    ),
)
optim_wrapper = dict(optimizer=dict(lr=0.02))
load_from = (
    "https://download.openmmlab.com/mmdetection/v2.0/faster_rcnn/faster_rcnn_r50_fpn_1x_coco/"
    "faster_rcnn_r50_fpn_1x_coco_20200130-047c8118.pth"
)
