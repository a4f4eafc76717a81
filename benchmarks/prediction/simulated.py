"""Large and wide images, made from ordinary labelled ones."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from rdd.detections import Detections, box_area
from rdd.inference.letterbox import PAD_VALUE
from rdd.inference.pipeline import batched

Truths = list[Detections]


def saved(pixels: np.ndarray, truth: Detections, path: Path) -> Detections:
    cv2.imwrite(str(path), pixels)
    return replace(truth, image=str(path), width=pixels.shape[1], height=pixels.shape[0])


def enlarged(truths: Iterable[Detections], folder: Path, width: int) -> Iterator[Detections]:
    for index, truth in enumerate(truths):
        factor = width / truth.width
        pixels = cv2.resize(cv2.imread(truth.image), None, fx=factor, fy=factor)
        yield saved(pixels, replace(truth, boxes=truth.boxes * factor), folder / f"enlarged{index}.jpg")


def widescreen(truths: Truths, folder: Path) -> Iterator[Detections]:
    """The lower part of each image, where the road is, with the boxes of which a third or more remains."""
    for index, truth in enumerate(truths):
        top = max(0, truth.height - truth.width * 9 // 16)
        boxes = (truth.boxes - [0, top, 0, top]).clip(min=0)
        kept = replace(truth, boxes=boxes)[box_area(boxes) >= box_area(truth.boxes) / 3]
        yield saved(cv2.imread(truth.image)[top:], kept, folder / f"wide{index}.jpg")


def canvases(truths: Truths, folder: Path, columns: int, rows: int, side: int) -> Iterator[Detections]:
    """Shuffled images in a grid, whose cells do not line up with the tiles."""
    shuffled = [truths[index] for index in np.random.default_rng(0).permutation(len(truths))]
    for index, group in enumerate(batched(shuffled, columns * rows)):
        pixels, boxes = np.full((rows * side, columns * side, 3), PAD_VALUE, np.uint8), []
        for cell, truth in enumerate(group):
            y, x = (side * part for part in divmod(cell, columns))
            pixels[y : y + side, x : x + side] = cv2.resize(cv2.imread(truth.image), (side, side))
            boxes.append(truth.boxes * side / ([truth.width, truth.height] * 2) + [x, y] * 2)
        whole = replace(group[0], boxes=np.concatenate(boxes), labels=np.concatenate([each.labels for each in group]))
        yield saved(pixels, whole, folder / f"canvas{index}.jpg")
