"""Precision, recall and F1 along a list of predictions in falling score order."""

import numpy as np

RECALL_POINTS = np.linspace(0, 1, 101)


def precision_by_recall(hits: np.ndarray, truths: int) -> np.ndarray:
    """COCO's interpolated precision at each of RECALL_POINTS. Its mean is the average precision."""
    ranks = np.flatnonzero(hits) + 1
    found = np.arange(1, len(ranks) + 1)
    best_from_here = np.maximum.accumulate((found / ranks)[::-1])[::-1]
    return np.append(best_from_here, 0.0)[np.searchsorted(found / truths, RECALL_POINTS)]


def mean_average_precision(labels: np.ndarray, hits: np.ndarray, truth_labels: np.ndarray) -> np.ndarray | None:
    """For each column of `hits`, the mean over the classes that have a labelled box."""
    by_class = [
        [precision_by_recall(column, count).mean() for column in hits[labels == label].T]
        for label, count in zip(*np.unique(truth_labels, return_counts=True), strict=True)
    ]
    return np.mean(by_class, axis=0) if by_class else None


def counts_at(scores: np.ndarray, hits: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each threshold, how many predictions score at least that, and how many of those are right."""
    kept = np.searchsorted(-scores, -thresholds, side="right")
    return kept, np.searchsorted(np.flatnonzero(hits), kept)


def f1_at(scores: np.ndarray, hits: np.ndarray, truths: int, thresholds: np.ndarray) -> np.ndarray:
    kept, right = counts_at(scores, hits, thresholds)
    return 2 * right / np.maximum(kept + truths, 1)


def best_f1(scores: np.ndarray, hits: np.ndarray, truths: int) -> tuple[float, float | None]:
    """The highest F1 and a threshold that gives it. The threshold is None if no prediction is right."""
    candidates = scores[hits]
    if not len(candidates):
        return 0.0, None
    f1 = f1_at(scores, hits, truths, candidates)
    lowest_kept = float(candidates[f1.argmax()])
    dropped = scores[scores < lowest_kept]
    # Halfway to the next score, so that rounding in a file or a runtime does not move a box across the threshold.
    threshold = (lowest_kept + float(dropped[0])) / 2 if len(dropped) else min(lowest_kept, round(lowest_kept, 6))
    return float(f1.max()), threshold
