"""Adds RDD2022's `Repair` to the bundled model, from 200 images in which only that is labelled.

    python -m benchmarks.training.new_class RDD2022 OUT

Repair's labels are taken out of the main data. The config is the one in docs/how-to/training.md.
"""

import random
import re
import sys
from contextlib import chdir
from pathlib import Path

from benchmarks import REPOSITORY

import rdd
from rdd.classes import RDD_CLASSES
from rdd.data.dataset import load_dataset

IMAGES, NEW = 200, "Repair"


def write_set(folder, images, classes):
    """In YOLO's layout, with the split that the images have."""
    for image in images:
        truth, split = image.truth, image.splits[0]
        for kind in ("images", "labels"):
            (folder / kind / split).mkdir(parents=True, exist_ok=True)
        (folder / "images" / split / image.path.name).symlink_to(image.path.resolve())
        corners = truth.boxes.reshape(-1, 2, 2) / (truth.width, truth.height)
        lines = (
            " ".join(map(str, [classes.index(name), *box.mean(0), *(box[1] - box[0])]))
            for name, box in zip(truth.names, corners, strict=True)
            if name in classes
        )
        (folder / "labels" / split / f"{image.path.stem}.txt").write_text("\n".join(lines))
    (folder / "classes.txt").write_text("\n".join(classes))


def main(source, out):
    random.seed(0)
    dataset = load_dataset(source, (*RDD_CLASSES, NEW))
    train, val = ([each for each in dataset.images(split) if NEW in each.truth.names] for split in ("train", "val"))
    chosen = random.sample(train, IMAGES)
    write_set(out / "repairs", chosen + val, [NEW])
    taken = {image.path for image in chosen}
    write_set(out / "roads", [image for image in dataset.images() if image.path not in taken], list(RDD_CLASSES))
    page = (REPOSITORY / "docs/how-to/training.md").read_text(encoding="utf-8")
    (out / "with_repairs.py").write_text(re.search(r"## Adding a class.*?```python\n(.*?)```", page, re.S)[1])
    with chdir(out):
        before = rdd.test("rdd_yolo_mobile", "rdd_yolo_mobile", data="roads").report
        after = rdd.train("with_repairs.py", data="roads").report
    old = [sum(report.per_class[name].map50 for name in RDD_CLASSES) / 4 for report in (before, after)]
    print(f"The four classes' mAP50: {old[0]:.3f} before, {old[1]:.3f} after")
    print(f"{NEW}: AP50 {after.per_class[NEW].map50:.3f} on {len(val)} validation images")


if __name__ == "__main__":
    main(*(Path(each).resolve() for each in sys.argv[1:3]))
