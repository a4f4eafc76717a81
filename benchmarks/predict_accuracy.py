"""What each way of predicting gains and costs, on a dataset's validation images.

    python benchmarks/predict_accuracy.py DATA MODEL [--second MODEL] [--int8 EXPORT] [--rows ROW ...]

Accuracy is taken at score 0.001. The cost is processor time per image, over all cores, at the model's own threshold.
The enlarged, 16:9 and canvas images are made from the validation images, so those rows are simulated.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from rdd import Predictor
from rdd.data.dataset import load_dataset
from rdd.detections import Detections, box_area
from rdd.inference.letterbox import PAD_VALUE
from rdd.inference.pipeline import batched
from rdd.machine import keep_freed_memory
from rdd.scoring import score

TIMED_IMAGES = 30
ENLARGEMENT = 4
CANVAS_COLUMNS, CANVAS_ROWS, CELL = 6, 3, 512

Truths = list[Detections]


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


def saved(pixels: np.ndarray, truth: Detections, path: Path) -> Detections:
    cv2.imwrite(str(path), pixels)
    return replace(truth, image=str(path), width=pixels.shape[1], height=pixels.shape[0])


def enlarged(truths: Truths, folder: Path) -> Iterator[Detections]:
    for index, truth in enumerate(truths):
        pixels = cv2.resize(cv2.imread(truth.image), None, fx=ENLARGEMENT, fy=ENLARGEMENT)
        yield saved(pixels, replace(truth, boxes=truth.boxes * ENLARGEMENT), folder / f"enlarged{index}.jpg")


def widescreen(truths: Truths, folder: Path) -> Iterator[Detections]:
    """The lower part of each image, where the road is, with the boxes of which a third or more remains."""
    for index, truth in enumerate(truths):
        top = max(0, truth.height - truth.width * 9 // 16)
        boxes = (truth.boxes - [0, top, 0, top]).clip(min=0)
        kept = replace(truth, boxes=boxes)[box_area(boxes) >= box_area(truth.boxes) / 3]
        yield saved(cv2.imread(truth.image)[top:], kept, folder / f"wide{index}.jpg")


def padded_square(path: str) -> np.ndarray:
    pixels = cv2.imread(path)
    rows = (pixels.shape[1] - pixels.shape[0]) // 2
    return cv2.copyMakeBorder(pixels, rows, rows, 0, 0, cv2.BORDER_CONSTANT, value=(PAD_VALUE,) * 3)


def canvases(truths: Truths, folder: Path) -> Iterator[Detections]:
    """Shuffled images in a grid, whose cells do not line up with the tiles."""
    shuffled = [truths[index] for index in np.random.default_rng(0).permutation(len(truths))]
    for index, group in enumerate(batched(shuffled, CANVAS_COLUMNS * CANVAS_ROWS)):
        pixels, boxes = np.full((CANVAS_ROWS * CELL, CANVAS_COLUMNS * CELL, 3), PAD_VALUE, np.uint8), []
        for cell, truth in enumerate(group):
            y, x = (CELL * part for part in divmod(cell, CANVAS_COLUMNS))
            pixels[y : y + CELL, x : x + CELL] = cv2.resize(cv2.imread(truth.image), (CELL, CELL))
            boxes.append(truth.boxes * CELL / ([truth.width, truth.height] * 2) + [x, y] * 2)
        whole = replace(group[0], boxes=np.concatenate(boxes), labels=np.concatenate([each.labels for each in group]))
        yield saved(pixels, whole, folder / f"canvas{index}.jpg")


def main() -> None:
    rows = ["precision", "nms", "shortcuts", "tta", "ensemble", "tiles"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("model")
    parser.add_argument("--second", help="The other model of the ensemble.")
    parser.add_argument("--int8", help="An int8 export of the model.")
    parser.add_argument("--rows", nargs="*", choices=rows, default=rows)
    args = parser.parse_args()
    model, truths = args.model, [image.truth for image in load_dataset(args.data).images("val")]
    keep_freed_memory()

    measure("default", model, truths)
    if "precision" in args.rows:
        measure("fp32", model, truths, precision="fp32")
    if "nms" in args.rows:
        measure("NMS at IoU 0.7", model, truths, nms_iou=0.7)
    if args.int8:
        measure("int8", args.int8, truths)
    for fusion in ("nms", "wbf") if "tta" in args.rows else ():
        measure(f"TTA, {fusion}", model, truths, tta=True, fusion=fusion)
    if "ensemble" in args.rows and args.second:
        measure("second model", args.second, truths)
        for fusion in ("nms", "wbf"):
            measure(f"ensemble, {fusion}", [model, args.second], truths, fusion=fusion)
    with tempfile.TemporaryDirectory() as folder:
        if "shortcuts" in args.rows:
            large, wide = list(enlarged(truths, Path(folder))), list(widescreen(truths, Path(folder)))
            measure("enlarged, decoded in full", model, large, cv2.imread)
            measure("enlarged, decoded at reduced size", model, large)
            measure("16:9, padded to a square", model, wide, padded_square, shift=0.5)
            measure("16:9, padded to the stride", model, wide)
        if "tiles" in args.rows:
            grids = list(canvases(truths, Path(folder)))
            measure("canvases, resized", model, grids)
            measure("canvases, tiled", model, grids, large="tile")
            measure(f"canvases, tiles of {CELL * 5 // 4} px", model, grids, large="tile", tile_size=CELL * 5 // 4)


if __name__ == "__main__":
    main()
