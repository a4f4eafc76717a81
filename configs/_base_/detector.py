_base_ = ["runtime.py", "rdd2022.py"]

model = dict(
    type="YOLODetector",
    use_syncbn=False,
    data_preprocessor=dict(type="YOLOv5DetDataPreprocessor", mean=[0.0] * 3, std=[255.0] * 3, bgr_to_rgb=True),
    # These settings are for mAP. `rdd predict` gives each box one class, at the model's tuned threshold.
    test_cfg=dict(
        multi_label=True, nms_pre=30000, score_thr=0.001, nms=dict(type="nms", iou_threshold=0.7), max_per_img=300
    ),
)
