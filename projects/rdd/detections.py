"""Boxes, labels and scores of one image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rdd.surface import Surface

DEFAULT_SCORE_THR = 0.25  # for a model whose own has not been tuned


@dataclass(frozen=True, eq=False)
class Detections:
    """What is in one image: predicted, or labelled (then `scores` is None).

    `boxes` is (N, 4): x1, y1, x2, y2 in continuous pixels of the upright image. `labels` is (N,) and indexes `classes`.
    `surface` comes from a model with a surface head.
    """

    boxes: np.ndarray
    labels: np.ndarray
    scores: np.ndarray | None
    classes: tuple[str, ...]
    image: str = ""
    width: int = 0
    height: int = 0
    surface: Surface | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: int | np.integer | Sequence[int] | np.ndarray | slice) -> Self:
        """An integer picks one box, which is still a Detections."""
        if isinstance(rows, int | np.integer):
            rows = [int(rows)]
        scores = None if self.scores is None else self.scores[rows]
        return replace(self, boxes=self.boxes[rows], labels=self.labels[rows], scores=scores)

    @property
    def names(self) -> list[str]:
        """The class name of each box."""
        return [self.classes[label] for label in self.labels.tolist()]


def box_area(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2:] - boxes[..., :2]).clip(min=0).prod(axis=-1)


def box_intersection(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The shared area of each pair, as (len(first), len(second))."""
    # Axis by axis: NumPy is several times slower over a last dimension of two.
    width = np.minimum.outer(first[:, 2], second[:, 2]) - np.maximum.outer(first[:, 0], second[:, 0])
    height = np.minimum.outer(first[:, 3], second[:, 3]) - np.maximum.outer(first[:, 1], second[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of each pair, as (len(first), len(second))."""
    shared = box_intersection(first, second)
    return shared / np.maximum(box_area(first)[:, None] + box_area(second)[None] - shared, 1e-12)
