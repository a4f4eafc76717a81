"""Times training and prediction on a GPU beside Ultralytics, at 640 px, and prints a table.

    python -m benchmarks.speed.gpu_speed DATA [--rows n x 16 1]

A letter is the size of RDD-YOLO and of YOLOv8: their second epoch is timed, at batch 16, with equally many workers.
Ours is compiled, as a long run is by default on a qualified GPU. A number is the batch at which the bundled model and
YOLO26n predict in fp16, each as a whole process. Needs Ultralytics (AGPL), which is no dependency of this project.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.speed.speed import CORES, IMG_SIZE, MAKE_PEER, PEER, PEER_PREDICT, RDD, Benchmark, run
from benchmarks.speed.train_speed import time_ours, time_peer

PHOTOS_A_BATCH = {"16": 10_000, "1": 2000}
NO_SCORING = [f"{stage}_{part}=None" for stage in ("val", "test") for part in ("cfg", "dataloader", "evaluator")]


def training(data: Path, size: str, device: str) -> tuple[float, float]:
    options = ["--device", device, "--img-size", IMG_SIZE, "--compile", "--cfg-options", *NO_SCORING]
    ours = time_ours(f"rdd_yolo_v8{size}", data, Path.cwd(), 2, options)
    # Without its warm-up, it gathers 64 images a step in this epoch, as ours does.
    settings = {"epochs": 2, "optimizer": "SGD", "warmup_epochs": 0, "workers": CORES - 1, "device": device}
    peer = time_peer(data, Path.cwd(), model=f"yolov8{size}.yaml", imgsz=IMG_SIZE, **settings)
    return ours["seconds"], peer["seconds"]


def prediction(photos: str, batch: str, device: str) -> tuple[float, float]:
    options = ["--img-size", IMG_SIZE, "--batch-size", batch, "--device", device, "--out", "ours.jsonl"]
    settings = f"options.update(device={device!r}, batch={batch}, quantize=16)"
    ours = run(*RDD, "predict", photos, *options)
    return ours.seconds, run(sys.executable, "-c", PEER + settings + PEER_PREDICT, "peer.pt", photos).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--rows", nargs="+", choices=[*"nsmlx", *PHOTOS_A_BATCH], default=["n", "x", *PHOTOS_A_BATCH])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        inputs = Benchmark(args.data, args.data, "rdd_yolo_mobile")
        run(sys.executable, "-c", MAKE_PEER)
        os.mkdir("weights")
        shutil.copy("peer.pt", "weights/yolo26n.pt")  # which its check of mixed precision would download
        if set(args.rows) & set(PHOTOS_A_BATCH):
            run(*RDD, "predict", inputs.photos(1), "--device", args.device)  # fills the cache
        print("| Work | Ours | Ultralytics | Times as fast |\n|---|---|---|---|")
        for row in args.rows:
            if count := PHOTOS_A_BATCH.get(row):
                work = f"{count:,} photos at batch {row}"
                ours, peer = prediction(inputs.photos(count), row, args.device)
            else:
                work = f"An epoch of size {row}"
                ours, peer = training(args.data, row, args.device)
            print(f"| {work} | {ours:.2f} s | {peer:.2f} s | {peer / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
