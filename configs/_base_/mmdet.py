# For mmdet's own detectors, whose losses are means over a batch of 16.
_base_ = ["runtime.py", "rdd2022.py"]

model = dict(
    _scope_="mmdet",
    data_preprocessor=dict(
        type="DetDataPreprocessor", mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375], bgr_to_rgb=True
    ),
)
optim_wrapper = dict(clip_grad=dict(max_norm=35.0), optimizer=dict(momentum=0.9, weight_decay=0.0001))
schedule = dict(nominal_batch_size=16, warmup_bias_lr=0.0)
max_epochs = 36
