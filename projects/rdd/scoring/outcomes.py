"""Which of a run's boxes were right, by image. A resample of the images can be scored without matching again."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from zipfile import BadZipFile
from zlib import error as ZlibError

import numpy as np

from rdd.errors import UserError
from rdd.io.atomic import atomic_path
from rdd.scoring.curves import RECALL_POINTS
from rdd.scoring.matching import Matches

FILE = "outcomes.npz"
FIGURES = ("mAP50", "mAP50-95", "F1")
BLOCK = 100  # resamples at a time, which bounds the memory


@dataclass(frozen=True)
class Outcomes:
    """The first five are as in Matches. `truths` counts the labelled boxes by [image, class]."""

    scores: np.ndarray
    labels: np.ndarray
    images: np.ndarray
    hits: np.ndarray
    counts_for_ap: np.ndarray
    truths: np.ndarray

    @classmethod
    def of(cls, matches: Matches, image_order: Sequence[int]) -> Self:
        """Images are numbered by their place in `image_order`, by which runs are paired."""
        place = np.argsort(image_order)
        truths = np.zeros((len(place), len(matches.classes)), int)
        np.add.at(truths, (place[matches.truth_images], matches.truth_labels), 1)
        return cls(matches.scores, matches.labels, place[matches.images], matches.hits, matches.counts_for_ap, truths)

    def save(self, folder: Path) -> None:
        with atomic_path(folder / FILE) as partial, partial.open("wb") as file:
            np.savez_compressed(file, **vars(self))

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            with np.load(folder / FILE) as arrays:
                return cls(**arrays)
        except (BadZipFile, ZlibError, EOFError, ValueError, TypeError) as error:
            raise UserError(f"{folder / FILE} is damaged: score the run again with `rdd test --work-dir`.") from error

    def figures(self, weights: np.ndarray, score_thr: float) -> np.ndarray:
        """FIGURES for each row of `weights`, which says how often each image counts."""
        truths = weights @ self.truths
        by_class = [self._average_precision(label, weights, truths[:, label]) for label in range(truths.shape[1])]
        mean_ap = np.sum(by_class, axis=0) / np.maximum((truths > 0).sum(axis=1, keepdims=True), 1)
        is_kept = self.scores >= score_thr
        kept, right = (
            weights @ np.bincount(self.images[rows], minlength=len(self.truths))
            for rows in (is_kept, is_kept & self.hits[:, 0])
        )
        f1 = 2 * right / np.maximum(kept + truths.sum(axis=1), 1)
        return np.column_stack([mean_ap[:, 0], mean_ap.mean(axis=1), f1])

    def _average_precision(self, label: int, weights: np.ndarray, truths: np.ndarray) -> np.ndarray:
        """By [resample, IoU]. Precision matters only at hits, so the boxes between two are summed by image first."""
        from scipy.sparse import csr_array  # imported late, since it would slow the start of training

        rows = (self.labels == label) & self.counts_for_ap
        images, hits = self.images[rows], self.hits[rows]
        ranks = np.flatnonzero(hits.any(axis=1))
        next_hit = np.searchsorted(ranks, np.arange(len(images)))
        between = csr_array((np.ones(len(images)), (next_hit, images)), (len(ranks) + 1, len(self.truths)))[:-1]
        result = np.zeros((len(weights), hits.shape[1]))
        for start in range(0, len(weights), BLOCK):
            block = slice(start, start + BLOCK)
            boxes_so_far = (between @ weights[block].T).T.cumsum(axis=1)
            for column, is_hit in enumerate(hits[ranks].T):
                found = weights[block][:, images[ranks[is_hit]]].cumsum(axis=1)
                precision = found / np.maximum(boxes_so_far[:, is_hit], 1)
                best_from_here = np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]
                reached = np.searchsorted(RECALL_POINTS, found / np.maximum(truths[block, None], 1), side="right")
                result[block, column] = (best_from_here * np.diff(reached, prepend=0)).sum(axis=1)
        return result / len(RECALL_POINTS)
