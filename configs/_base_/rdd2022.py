data_root = "data/RDD2022"
classes = ("D00", "D10", "D20", "D40")
img_size = 640
batch_size = 16

# The split into training and validation images. RDD2022Dataset documents each setting.
aliases = dict()
val_fraction = 0.3
split_seed = 0
train_only_folders = ()
fold = None
val_country = None
drop_unlabelled = False
added_sets = ()
sibling_sets = ()
repeats = dict()
empty_repeats = dict()
labelled_classes = dict()

# Reading and augmentation. The transforms in train_pipeline document each setting.
crop_side = None
cache_dir = None
mosaic_prob = 1.0
mosaic_tries = 1
mixup_prob = 0.0
paste_prob = 0.0
affine_scale = 0.5
translate = 0.1
shear = 0.0
perspective = 0.0
flip_prob = 0.5
hsv_gains = (0.015, 0.7, 0.4)
wide_prob = 0.0
blur_prob = 0.0
compress_prob = 0.0
low_light_prob = 0.0
spoil_prob = 0.05
plain_epochs = 10
warm_sizes = ()

train_pipeline = [
    dict(
        type="LoadRoadImage",
        img_size="${img_size}",
        crop_side="${crop_side}",
        cache_dir="${cache_dir}",
        wide_prob="${wide_prob}",
    ),
    dict(
        type="RoadMosaic",
        img_size="${img_size}",
        prob="${mosaic_prob}",
        tries="${mosaic_tries}",
        mixup_prob="${mixup_prob}",
        paste_prob="${paste_prob}",
        scale="${affine_scale}",
        translate="${translate}",
        plain_epochs="${plain_epochs}",
        warm_sizes="${warm_sizes}",
    ),
    dict(type="ShearAndPerspective", shear="${shear}", perspective="${perspective}"),
    dict(type="JitterColour", gains="${hsv_gains}"),
    dict(type="MirrorImage", prob="${flip_prob}"),
    dict(type="SpoilView", prob="${spoil_prob}"),
    dict(type="CameraFaults", blur="${blur_prob}", compress="${compress_prob}", low_light="${low_light_prob}"),
    dict(type="PackChannelsLast", meta_keys=("img_path", "img_shape")),
]
__of_labels = ("country", "mask_path", "has_box_labels", "instances")
test_pipeline = [
    dict(type="ImageSource"),
    dict(type="LoadLetterboxed", img_size="${img_size}"),
    dict(
        type="mmdet.PackDetInputs",
        meta_keys=("img_id", "img_path", "ori_shape", "img_shape", "scale_factor", "pad_param", *__of_labels),
    ),
]

__dataset = dict(
    type="RDD2022Dataset",
    data_root="${data_root}",
    classes="${classes}",
    aliases="${aliases}",
    val_fraction="${val_fraction}",
    seed="${split_seed}",
    train_only_folders="${train_only_folders}",
    fold="${fold}",
    val_country="${val_country}",
    drop_unlabelled="${drop_unlabelled}",
    added_sets="${added_sets}",
    labelled_classes="${labelled_classes}",
)
train_dataloader = dict(
    batch_size="${batch_size}",
    sampler=dict(type="EpochSampler", shuffle=True),
    collate_fn=dict(type="stack_samples"),
    worker_init_fn=dict(type="start_worker"),
    dataset=dict(
        __dataset,
        split="train",
        sibling_sets="${sibling_sets}",
        repeats="${repeats}",
        empty_repeats="${empty_repeats}",
        pipeline="${train_pipeline}",
    ),
)
val_dataloader = dict(
    batch_size="${batch_size}",
    sampler=dict(type="DefaultSampler", shuffle=False),
    worker_init_fn=dict(type="start_worker"),
    dataset=dict(__dataset, split="val", test_mode=True, pipeline="${test_pipeline}"),
)
test_dataloader = val_dataloader
val_evaluator = dict(type="RDDMetric")
test_evaluator = val_evaluator
