"""What each way of predicting gains and costs, on a dataset's validation images.

    python -m benchmarks.prediction.accuracy DATA MODEL [--second MODEL] [--rows ROW ...]

Accuracy is taken at score 0.001. The cost is processor time per image, over all cores, at the model's own threshold.
The enlarged and 16:9 images are made from the validation images, so those rows are simulated.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from benchmarks.prediction.simulated import Truths, enlarged, widescreen

from rdd import Predictor
from rdd.data.dataset import load_dataset
from rdd.inference.letterbox import PAD_VALUE
from rdd.machine import keep_freed_memory
from rdd.scoring import score

TIMED_IMAGES = 30
ENLARGED_WIDTH = 2048
OTHER_SIZE = 640


def measure(
    title: str, model: object, truths: Truths, read: Callable = str, shift: float = 0, **options: object
) -> None:
    """`read` turns a path into what the predictor is given; `shift` undoes a border that it adds above."""
    found = Predictor(model, score_thr=0.001, multi_label=True, **options).predict(read(each.image) for each in truths)
    moved = [
        replace(each, boxes=each.boxes - np.array([0, 1, 0, 1]) * shift * (each.height - truth.height))
        for each, truth in zip(found, truths, strict=True)
    ]
    result = score(moved, truths, [""] * len(truths)).overall

    predictor, timed = Predictor(model, **options), truths[:: max(1, len(truths) // TIMED_IMAGES)]
    list(predictor.predict(read(each.image) for each in timed[:4]))
    start = time.process_time()
    list(predictor.predict(read(each.image) for each in timed))
    cost = 1000 * (time.process_time() - start) / len(timed)
    accuracy = f"mAP50 {result.map50:.4f}  mAP50-95 {result.map50_95:.4f}  best F1 {result.best_f1:.4f}"
    print(f"{title:44}{accuracy}  {cost:6.1f} ms  ({predictor.runtime})", flush=True)


def padded_square(path: str) -> np.ndarray:
    pixels = cv2.imread(path)
    rows = (pixels.shape[1] - pixels.shape[0]) // 2
    return cv2.copyMakeBorder(pixels, rows, rows, 0, 0, cv2.BORDER_CONSTANT, value=(PAD_VALUE,) * 3)


def main() -> None:
    rows = ["precision", "framing", "nms", "shortcuts", "tta", "ensemble"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("model")
    parser.add_argument("--second", help="The other model of the ensemble.")
    parser.add_argument("--rows", nargs="*", choices=rows, default=rows)
    args = parser.parse_args()
    model, truths = args.model, [image.truth for image in load_dataset(args.data).images("val")]
    keep_freed_memory()

    measure("default", model, truths)
    if "precision" in args.rows:
        measure("fp32", model, truths, precision="fp32")
    if "nms" in args.rows:
        measure("NMS at IoU 0.7", model, truths, nms_iou=0.7)
    for fusion in ("nms", "wbf") if "tta" in args.rows else ():
        measure(f"TTA, {fusion}", model, truths, tta=True, fusion=fusion)
    if "ensemble" in args.rows and args.second:
        measure("second model", args.second, truths)
        for fusion in ("nms", "wbf"):
            measure(f"ensemble, {fusion}", [model, args.second], truths, fusion=fusion)
    with tempfile.TemporaryDirectory() as folder:
        wide = list(widescreen(truths, Path(folder))) if {"framing", "shortcuts"} & set(args.rows) else []
        for precision in ("auto", "fp32") if "framing" in args.rows else ():
            measure(f"16:9 at {OTHER_SIZE} px, {precision}", model, wide, img_size=OTHER_SIZE, precision=precision)
        if "shortcuts" in args.rows:
            large = list(enlarged(truths, Path(folder), ENLARGED_WIDTH))
            measure("enlarged, decoded in full", model, large, cv2.imread, large="resize")
            measure("enlarged, decoded at reduced size", model, large, large="resize")
            measure("16:9, padded to a square", model, wide, padded_square, shift=0.5)
            measure("16:9, padded to the stride", model, wide)


if __name__ == "__main__":
    main()
