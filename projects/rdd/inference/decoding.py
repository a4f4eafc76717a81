"""From a network's candidates to detections."""

import numpy as np

from rdd.detections import Detections

MAX_CANDIDATES = 30_000


def candidates(
    boxes: np.ndarray, scores: np.ndarray, classes: tuple[str, ...], score_thr: float, multi_label: bool
) -> Detections:
    """Those of (4, N) boxes and (classes, N) scores that reach the threshold.

    With `multi_label` a box may count for several classes, which suits mAP; otherwise for its best one.
    """
    passing = (scores >= score_thr) & (scores > 0)
    if multi_label:
        labels, columns = np.nonzero(passing)
    else:
        columns = np.flatnonzero(passing.any(axis=0))
        labels = scores[:, columns].argmax(axis=0)
    chosen = scores[labels, columns]
    found = Detections(boxes[:, columns].T, labels, chosen, classes)
    return found if len(found) <= MAX_CANDIDATES else found[np.argsort(-chosen, kind="stable")[:MAX_CANDIDATES]]
