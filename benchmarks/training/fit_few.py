"""Whether a model can learn at all: it is fitted to a few images, unaugmented, and scored on them.

    python -m benchmarks.training.fit_few DATA yolov7_ca [--images 8] [--steps 500] [--out DIR] [options of `rdd train`]

The images are the first of China_MotorBike, and make one batch. A sound model ends near mAP50 1. COCO weights
are left out; `--pretrained none` also leaves out timm's, and unfreezes a backbone.

The figures in docs/measurements.md were made with:

    yolov7_ca, yolov7_tiny   --steps 500
    yolov9c, yolov10l        --steps 400 --img-size 128 --quick-norm
    rdd_yolo_dino            --steps 100 --img-size 128
    retinanet, fcos          --steps 100, and the setting optim_wrapper.optimizer.lr=0.0005
    faster_rcnn              the same, and model.train_cfg.rcnn.sampler.num=64
    rtmdet_tiny              --steps 150, and the setting model.bbox_head.exp_on_reg=True

The last four also get `--img-size 128 --min-side 48 --pretrained none`, which leaves out boxes too thin for them.
"""

import argparse
import shutil
from pathlib import Path

from rdd import zoo
from rdd.cli import main as rdd
from rdd.data.dataset import load_dataset

FOLDER = Path("China_MotorBike/train")
RECIPE = """
img_size = 160
val_interval = 100
load_from = None
val_fraction = 0.0
sibling_sets = ()
mosaic_prob = mixup_prob = paste_prob = flip_prob = affine_scale = translate = shear = perspective = 0.0
blur_prob = compress_prob = low_light_prob = wide_prob = 0.0
repeats = empty_repeats = labelled_classes = dict(_delete_=True)
warm_sizes = ()
hsv_gains = (0.0, 0.0, 0.0)
val_dataloader = test_dataloader = dict(dataset=dict(split="train"))
optim_wrapper = dict(optimizer=dict(type="AdamW", lr=0.002))
schedule = dict(nominal_batch_size="${batch_size}")
default_hooks = dict(checkpoint=dict(interval="${val_interval}"))
"""
# At YOLO's momentum, BatchNorm's statistics take some 300 steps to forget their start.
QUICK_NORM = """
__norm = dict(norm_cfg=dict(type="BN", momentum=0.2, eps=0.001))
model = dict(backbone=__norm, neck=__norm, bbox_head=dict(head_module=__norm))
"""


def copy_first(data: Path, count: int, min_side: int, target: Path) -> None:
    truths = [image.truth for image in load_dataset(data / FOLDER).images()]
    suited = [each for each in truths if len(each) and (each.boxes[:, 2:] - each.boxes[:, :2]).min() >= min_side]
    for image in (Path(truth.image) for truth in suited[:count]):
        for part in (FOLDER / "images" / image.name, FOLDER / "annotations/xmls" / f"{image.stem}.xml"):
            (target / part).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(data / part, target / part)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path)
    parser.add_argument("config")
    parser.add_argument("--images", type=int, default=8)
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--min-side", type=int, default=0, help="Pass over images with a thinner box, in pixels")
    parser.add_argument("--quick-norm", action="store_true", help="For few steps of a YOLOv8, v9 or v10")
    parser.add_argument("--out", type=Path, help="A new folder. Default: work_dirs/fit-CONFIG")
    args, options = parser.parse_known_args()
    base = zoo.find_config(args.config).resolve()
    out = args.out or Path("work_dirs", f"fit-{base.stem}")
    out.mkdir(parents=True)
    copy_first(args.data, args.images, args.min_side, out / "data")
    (out / "fit.py").write_text(f"_base_ = {str(base)!r}{RECIPE}{QUICK_NORM * args.quick_norm}", encoding="utf-8")
    settings = {"data": out / "data", "work-dir": out, "batch-size": args.images, "epochs": args.steps}
    rdd(["train", str(out / "fit.py"), *(f"--{name}={value}" for name, value in settings.items()), *options])


if __name__ == "__main__":
    main()
