"""Pairs predicted boxes with labelled ones, as COCO does. Coordinates are continuous: no +1 anywhere."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rdd.detections import Detections, box_iou

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)
COCO_MAX_BOXES = 100  # per image and class; AP ignores the rest, as pycocotools does


@dataclass(frozen=True)
class Pairs:
    """Each prediction and label of one image that overlap by IoU 0.5 or more, in the order of matching."""

    prediction: np.ndarray
    truth: np.ndarray
    iou: np.ndarray

    def assign(self, allowed: np.ndarray) -> tuple[list[int], list[int]]:
        """Predictions in falling score order each take the free label of highest IoU, among the allowed pairs."""
        chosen: dict[int, int] = {}
        taken: set[int] = set()
        for prediction, truth in zip(self.prediction[allowed].tolist(), self.truth[allowed].tolist(), strict=True):
            if prediction not in chosen and truth not in taken:
                chosen[prediction] = truth
                taken.add(truth)
        return list(chosen), list(chosen.values())


@dataclass(frozen=True)
class Matches:
    """All predictions of a dataset in falling score order, and all its labelled boxes."""

    classes: tuple[str, ...]
    scores: np.ndarray
    labels: np.ndarray
    images: np.ndarray
    hits: np.ndarray  # (predictions, IOU_THRESHOLDS)
    counts_for_ap: np.ndarray
    truth_labels: np.ndarray
    truth_images: np.ndarray
    pairs: Pairs
    order: np.ndarray  # each prediction's index among all boxes, in the order given

    def same_class(self) -> np.ndarray:
        """For each of the pairs, whether its prediction and its label have the same class."""
        return self.labels[self.pairs.prediction] == self.truth_labels[self.pairs.truth]

    def by_image(self, count: int) -> tuple[list[np.ndarray], np.ndarray]:
        """For each image, the rows of its predictions in the order given, and the index of its first labelled box."""
        ends = np.bincount(self.images, minlength=count).cumsum()
        return np.split(np.argsort(self.order), ends)[:-1], np.searchsorted(self.truth_images, np.arange(count))

    def confusion(self, score_thr: float) -> np.ndarray:
        """Counts by [labelled class, predicted class] at IoU 0.5; the last row and column stand for no box."""
        pairs, nothing = self.pairs, len(self.classes)
        missed = np.ones(len(self.truth_labels), dtype=bool)
        spare = self.scores >= score_thr
        matrix = np.zeros((nothing + 1, nothing + 1), dtype=int)
        same_class = self.same_class()
        for allowed in (same_class, ~same_class):  # right ones first, so that the diagonal is F1's true positives
            predictions, truths = pairs.assign(allowed & spare[pairs.prediction] & missed[pairs.truth])
            np.add.at(matrix, (self.truth_labels[truths], self.labels[predictions]), 1)
            spare[predictions] = missed[truths] = False
        matrix[:, nothing] += np.bincount(self.truth_labels[missed], minlength=nothing + 1)
        matrix[nothing] += np.bincount(self.labels[spare], minlength=nothing + 1)
        return matrix


def match(predictions: Sequence[Detections], truths: Sequence[Detections]) -> Matches:
    """Classes are matched by name. Predictions without scores count in the order given."""
    classes = tuple(dict.fromkeys(name for each in (*truths, *predictions) for name in each.classes))
    scores = _join([np.ones(len(each)) if each.scores is None else each.scores for each in predictions], float)
    order = np.argsort(-scores, kind="stable")
    labels, images = (column[order] for column in _labels_and_images(predictions, classes))
    truth_labels, truth_images = _labels_and_images(truths, classes)
    pairs = _overlapping_pairs(predictions, truths, order)

    same_class = labels[pairs.prediction] == truth_labels[pairs.truth]
    hits = np.zeros((len(scores), len(IOU_THRESHOLDS)), dtype=bool)
    for column, threshold in enumerate(IOU_THRESHOLDS):
        hits[pairs.assign(same_class & (pairs.iou >= threshold))[0], column] = True
    counts_for_ap = _rank_within(images * len(classes) + labels) < COCO_MAX_BOXES
    return Matches(
        classes, scores[order], labels, images, hits, counts_for_ap, truth_labels, truth_images, pairs, order
    )


def all_boxes(images: Sequence[Detections]) -> np.ndarray:
    return _join([each.boxes.ravel() for each in images], float).reshape(-1, 4)


def _join(arrays: list[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype), *arrays]).astype(dtype, copy=False)


def _labels_and_images(images: Sequence[Detections], classes: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """For each box of all images, its index into `classes` and the index of its image."""
    indices = {own: np.array([classes.index(name) for name in own]) for own in {each.classes for each in images}}
    labels = _join([indices[each.classes][each.labels] for each in images if len(each)], int)
    return labels, np.repeat(np.arange(len(images)), np.array([len(each) for each in images], dtype=int))


def _overlapping_pairs(predictions: Sequence[Detections], truths: Sequence[Detections], order: np.ndarray) -> Pairs:
    rows, columns, overlaps = [], [], []
    first_row = first_column = 0
    for predicted, labelled in zip(predictions, truths, strict=True):
        if len(predicted) and len(labelled):
            iou = box_iou(predicted.boxes.astype(float), labelled.boxes.astype(float))
            row, column = np.nonzero(iou >= IOU_THRESHOLDS[0])
            rows.append(row + first_row)
            columns.append(column + first_column)
            overlaps.append(iou[row, column])
        first_row += len(predicted)
        first_column += len(labelled)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order))
    prediction, truth, iou = rank[_join(rows, int)], _join(columns, int), _join(overlaps, float)
    turn = np.lexsort((-truth, -iou, prediction))  # of two labels at the same IoU, pycocotools takes the later
    return Pairs(prediction[turn], truth[turn], iou[turn])


def _rank_within(groups: np.ndarray) -> np.ndarray:
    """How many earlier elements belong to the same group."""
    order = np.argsort(groups, kind="stable")
    sizes = np.bincount(groups)
    rank = np.empty_like(order)
    rank[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return rank
