"""Whether a teacher helps: a short fine-tuning on few labelled images, with and without one, over several seeds.

    python -m benchmarks.training.distillation RDD2022 STUDENT TEACHER [--folder India] [--images 128] [--epochs 4]

With `--unlabelled N`, the teacher also labels the next N images, and the student without it gets as many steps.

The student should not know the folder yet. It is scored on the folder's validation images.
"""

import argparse
import contextlib
import json
import shutil
import sys
import tempfile
from pathlib import Path

from rdd.cli import main as rdd
from rdd.data.dataset import load_dataset


def copy_part(data: Path, folder: str, count: int, unlabelled: int, target: Path) -> None:
    dataset = load_dataset(data)
    for split, limit in (("train", count), ("val", None)):
        (target / split).mkdir(parents=True)
        for image in [each for each in dataset.images(split) if each.folder == folder][:limit]:
            shutil.copy(image.path, target / split)
            shutil.copy(image.path.parents[1] / "annotations/xmls" / f"{image.path.stem}.xml", target / split)
    (target.parent / "frames").mkdir()
    for image in [each for each in dataset.images("train") if each.folder == folder][count : count + unlabelled]:
        shutil.copy(image.path, target.parent / "frames")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("student")
    parser.add_argument("teacher")
    parser.add_argument("--folder", default="India")
    parser.add_argument("--images", type=int, default=128)
    parser.add_argument("--unlabelled", type=int, default=0)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        copy_part(args.data, args.folder, args.images, args.unlabelled, Path(scratch, "data"))
        alone = ["--cfg-options", f"repeats.{args.folder}={1 + args.unlabelled / args.images}", "empty_repeats=1"]
        taught = ["--teacher", args.teacher, "--cfg-options", f"repeats.{args.folder}=1", "empty_repeats=1"]
        taught += [f"unlabelled_sets={Path(scratch, 'frames')}"] if args.unlabelled else []
        for seed in range(args.seeds):
            for name, extra in (("alone", alone), ("taught", taught)):
                out = Path(scratch, f"{name}-{seed}")
                options = {"data": Path(scratch, "data"), "pretrained": args.student, "epochs": args.epochs}
                options |= {"img-size": 320, "batch-size": 8, "seed": seed, "work-dir": out}
                settings = ["--cfg-options", "warm_sizes=()", "schedule.nominal_batch_size=8", "val_interval=1000"]
                with contextlib.suppress(SystemExit), contextlib.redirect_stdout(sys.stderr):
                    rdd(
                        [
                            "train",
                            "rdd_yolo_mobile",
                            *(f"--{key}={value}" for key, value in options.items()),
                            *extra,
                            *settings,
                        ]
                    )
                metrics = json.loads((out / "metrics.json").read_text())
                print(f"seed {seed}, {name}: mAP50 {metrics['map50']:.3f}, F1 {metrics['best_f1']:.3f}", flush=True)


if __name__ == "__main__":
    main()
