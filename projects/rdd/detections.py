"""Boxes, labels and scores of one image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rdd.surface import Surface

DEFAULT_SCORE_THR = 0.25  # for a model without a tuned threshold


@dataclass(frozen=True, eq=False)
class Detections:
    """The boxes of one image: a model's predictions, or labels (then `scores` is None).

    Attributes:
        boxes: Shape (N, 4): x1, y1, x2, y2 in pixels of the upright image, not rounded.
        labels: Shape (N,): each box's index into `classes`.
        scores: Shape (N,): each box's confidence, from 0 to 1.
        image: The image's path. For a video frame, it is `drive.mp4#t=SECONDS`.
        surface: Where the road is and where it is cracked. None unless the model has a surface head.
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
        """Selects boxes by index, slice or boolean mask. The result is a Detections, even for one box."""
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
    # One axis at a time, because NumPy is several times slower on a last dimension of size two.
    width = np.minimum.outer(first[:, 2], second[:, 2]) - np.maximum.outer(first[:, 0], second[:, 0])
    height = np.minimum.outer(first[:, 3], second[:, 3]) - np.maximum.outer(first[:, 1], second[:, 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union of each pair, as (len(first), len(second))."""
    shared = box_intersection(first, second)
    return shared / np.maximum(box_area(first)[:, None] + box_area(second)[None] - shared, 1e-12)
