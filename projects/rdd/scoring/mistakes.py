"""Why predictions fail, in the six kinds of TIDE (Bolya et al., ECCV 2020)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rdd.detections import Detections, box_iou
from rdd.scoring.curves import mean_average_precision
from rdd.scoring.matching import IOU_THRESHOLDS, Matches

KINDS = {
    "missed": "labelled, and no box is on it",
    "class": "in the right place, of another class",
    "place": "of the right class, at IoU 0.1 to 0.5",
    "both": "near a label of another class",
    "duplicate": "on a label that a higher-scoring box has found",
    "background": "on nothing that is labelled",
}
MISSED, CLASS, PLACE, BOTH, DUPLICATE, BACKGROUND = range(len(KINDS))
RIGHT = NO_TRUTH = -1
FOUND_IOU, BACKGROUND_IOU = IOU_THRESHOLDS[0], 0.1


@dataclass(frozen=True)
class Mistakes:
    """For each prediction of `matches`: its kind of error or RIGHT, and the label that it finds, or would if fixed."""

    matches: Matches
    kinds: np.ndarray
    targets: np.ndarray

    @classmethod
    def find(cls, matches: Matches, predictions: Sequence[Detections], truths: Sequence[Detections]) -> Self:
        kinds, targets = np.full((2, len(matches.scores)), [[BACKGROUND], [NO_TRUTH]])
        for rows, first, predicted, truth in zip(*matches.by_image(len(truths)), predictions, truths, strict=True):
            if len(rows) and len(truth):
                iou = box_iou(predicted.boxes.astype(float), truth.boxes.astype(float))
                same_class = matches.labels[rows, None] == matches.truth_labels[first : first + len(truth)]
                kinds[rows], nearest = _if_wrong(iou * same_class, iou * ~same_class)
                targets[rows] = np.where(np.isin(kinds[rows], (CLASS, PLACE)), first + nearest, NO_TRUTH)
        right, found = matches.pairs.assign(matches.same_class())
        kinds[right], targets[right] = RIGHT, found
        return cls(matches, kinds, targets)

    def missed(self, kept: np.ndarray) -> np.ndarray:
        """For each labelled box, whether none of these predictions finds it, even with their errors fixed."""
        return ~np.isin(np.arange(len(self.matches.truth_labels)), self.targets[kept])

    def count(self, kind: int, score_thr: float) -> int:
        kept = self.matches.scores >= score_thr
        return int((self.missed(kept) if kind == MISSED else kept & (self.kinds == kind)).sum())

    def gain(self, kind: int) -> float:
        """The gain in mAP50 from fixing only this kind of error, at every score."""
        matches, counted = self.matches, self.matches.counts_for_ap
        labels, hits, truths = matches.labels.copy(), matches.hits[:, :1].copy(), matches.truth_labels
        before = mean_average_precision(labels[counted], hits[counted], truths)
        if kind == MISSED:
            truths = truths[~self.missed(counted)]
        # Of the boxes that could find a free label, the highest-scoring one does. Fixing any other removes it.
        is_free = ~np.isin(self.targets, [NO_TRUTH, *self.targets[hits[:, 0]]])
        candidates = np.flatnonzero(counted & is_free)
        surest = candidates[np.unique(self.targets[candidates], return_index=True)[1]]
        mended = surest[self.kinds[surest] == kind]
        labels[mended], hits[mended] = matches.truth_labels[self.targets[mended]], True
        kept = counted & (hits[:, 0] | (self.kinds != kind))
        after = mean_average_precision(labels[kept], hits[kept], truths)
        return 0.0 if before is None or after is None else max(0.0, float(after[0] - before[0]))


def _if_wrong(own: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each box's kind, and the label that it goes with, from its IoUs with labels of its own class and of others."""
    best_own, best_other = own.max(axis=1), other.max(axis=1)
    rules = {  # the first that holds
        PLACE: (best_own >= BACKGROUND_IOU) & (best_own <= FOUND_IOU),
        CLASS: best_other >= FOUND_IOU,
        DUPLICATE: best_own >= FOUND_IOU,
        BOTH: best_other > BACKGROUND_IOU,
    }
    kinds = np.select(list(rules.values()), list(rules), BACKGROUND)
    return kinds, np.where(kinds == PLACE, own.argmax(axis=1), other.argmax(axis=1))
