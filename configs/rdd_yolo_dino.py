# A teacher model, which needs a GPU. Use it with `rdd train rdd_yolo_mobile --teacher work_dirs/rdd_yolo_dino`.
_base_ = "rdd_yolo_mobile.py"

widen_factor = 0.5
model = dict(backbone=dict(_delete_=True, type="HybridPyramid", out_channels=[128, 256, 512], pretrained=True))
img_size = 576
warm_sizes = ()
mosaic_tries = 2
mixup_prob = 0.1
max_epochs = 50
plain_epochs = 4
# The transformer learns slowly, and its early blocks hardly at all, so that it keeps what it knows.
__blocks = {f".vit.blocks.{depth}.": dict(lr_mult=0.08 * 0.8 ** (11 - depth)) for depth in range(12)}
optim_wrapper = dict(
    optimizer=dict(type="AdamW"),
    paramwise_cfg=dict(
        _delete_=True, custom_keys={".vit.": dict(lr_mult=0.005), ".cnn.": dict(lr_mult=0.5), **__blocks}
    ),
)
schedule = dict(curve="cosine", warmup_epochs=1)
