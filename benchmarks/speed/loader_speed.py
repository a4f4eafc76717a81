"""Images per second of CPU time from the training loader alone, beside Ultralytics', with RDD-YOLO-x's augmentation.

    python -m benchmarks.speed.loader_speed DATA [--repeat-to N] [--samples 300]

`--repeat-to` fills a small dataset up with links to its own images, so that neither loader can keep it all in memory.
Needs Ultralytics (AGPL), which is no dependency of this project.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path

os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0")

import cv2
import torch
from mmengine.registry import init_default_scope
from mmengine.runner import Runner
from ultralytics.cfg import get_cfg
from ultralytics.data import build_yolo_dataset

import rdd.plugin  # noqa: F401
from rdd.data.dataset import load_dataset
from rdd.machine import keep_freed_memory
from rdd.plugin.settings.reading import read_config

CONFIG = "rdd_yolo_v8x"


def write_yolo_copy(data: Path, root: Path, count: int | None) -> None:
    dataset = load_dataset(data)
    images = dataset.images("all")
    for folder in ("train/images", "train/labels", "valid/images", "valid/labels"):
        (root / folder).mkdir(parents=True)
    for index, image in enumerate(islice(cycle(images), count or len(images))):
        split, truth = "train" if index else "valid", image.truth
        (root / split / "images" / f"{index}{image.path.suffix}").symlink_to(image.path.resolve())
        boxes = truth.boxes / ([truth.width, truth.height] * 2)
        rows = [
            (label, *(box[:2] + box[2:]) / 2, *box[2:] - box[:2])
            for label, box in zip(truth.labels, boxes, strict=True)
        ]
        (root / split / "labels" / f"{index}.txt").write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    (root / "data.yaml").write_text(f"train: train/images\nval: valid/images\nnames: {list(dataset.classes)}\n")


def rate(batches: Iterable[object], batch_size: int, samples: int) -> float:
    batches = iter(batches)
    next(batches)
    count, started = samples // batch_size, time.process_time()
    for _ in range(count):
        next(batches)
    return count * batch_size / (time.process_time() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--repeat-to", type=int)
    parser.add_argument("--samples", type=int, default=320)
    args = parser.parse_args()
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    keep_freed_memory()  # as `rdd train` does; here the peer gains from it too
    init_default_scope("mmyolo")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name, "data")
        write_yolo_copy(args.data, root, args.repeat_to)
        cfg = read_config(CONFIG, {"data_root": str(root)})
        size = cfg.batch_size
        settings = get_cfg(overrides={"imgsz": cfg.img_size, "scale": cfg.affine_scale, "mixup": cfg.mixup_prob})
        names = {"names": dict(enumerate(cfg.classes)), "nc": len(cfg.classes), "channels": 3}
        dataset = build_yolo_dataset(settings, str(root / "train/images"), size, names)
        peer = rate(
            torch.utils.data.DataLoader(dataset, size, shuffle=True, collate_fn=dataset.collate_fn), size, args.samples
        )
        print(f"Ultralytics: {peer:.0f} images a second and core")
        for label, cache in (("rdd", None), ("rdd, first pass with a cache", name), ("rdd, from the cache", name)):
            cfg.cache_dir = cache
            ours = rate(Runner.build_dataloader(cfg.train_dataloader, seed=0), size, args.samples)
            print(f"{label}: {ours:.0f}, {ours / peer:.2f} times Ultralytics")


if __name__ == "__main__":
    main()
