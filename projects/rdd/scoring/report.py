"""The scores of a set of predictions.

AP is pycocotools'. F1 is pooled over images and classes at IoU 0.5; it is not the challenge's unpublished scorer.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from rdd.detections import DEFAULT_SCORE_THR, Detections
from rdd.io.tables import Table, fraction
from rdd.scoring import curves
from rdd.scoring.matching import Matches, match
from rdd.scoring.surface import SurfaceMetrics


@dataclass(frozen=True)
class Metrics:
    """The figures of one group of boxes. AP is None without scores, or without a labelled box."""

    f1: float
    precision: float
    recall: float
    score_thr: float | None
    best_f1: float
    best_score_thr: float | None
    map50: float | None
    map50_95: float | None
    images: int
    boxes: int


@dataclass(frozen=True, repr=False)
class Report:
    overall: Metrics
    per_class: dict[str, Metrics]
    per_country: dict[str, Metrics]
    matches: Matches
    surface: SurfaceMetrics | None = None

    @property
    def map50(self) -> float | None:
        return self.overall.map50

    @property
    def best_score_thr(self) -> float | None:
        """The threshold of the best pooled F1: the default one if no box is right, None if there are no scores."""
        return self.overall.best_score_thr

    def to_dict(self) -> dict[str, Any]:
        """The content of metrics.json."""
        return {
            **asdict(self.overall),
            "per_class": {name: asdict(metrics) for name, metrics in self.per_class.items()},
            "per_country": {name: asdict(metrics) for name, metrics in self.per_country.items()},
            **({"surface": asdict(self.surface)} if self.surface else {}),
        }

    def table(self) -> str:
        return "\n".join(part if isinstance(part, str) else part.as_plain() for part in self._parts())

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        return "".join(f"<p>{part}</p>" if isinstance(part, str) else part.as_html() for part in self._parts())

    def _parts(self) -> list[Table | str]:
        """Data that has only masks gets no rows of boxes."""
        boxes = self._box_table() if self.overall.boxes or not self.surface else ()
        return [*boxes, *([self.surface.summary()] if self.surface else [])]

    def _box_table(self) -> tuple[Table, str]:
        groups = [("all", self.overall), *self.per_class.items(), *self.per_country.items()]
        header, rows = ["", "images", "boxes", "precision", "recall", "F1", "best F1", "mAP50", "mAP50-95"], []
        for name, each in groups:
            fractions = (each.precision, each.recall, each.f1, each.best_f1, each.map50, each.map50_95)
            rows.append([name, str(each.images), str(each.boxes), *map(fraction, fractions)])
        table = Table("", header, rows)
        if self.overall.score_thr is None:
            return table, "The predictions have no scores: every box counts, and AP is undefined."
        thresholds = f"score {self.overall.score_thr:.3f}; the best pooled F1 is at {self.best_score_thr:.3f}"
        return table, f"Precision, recall and F1 are at {thresholds}."


def score(
    predictions: Sequence[Detections],
    truths: Sequence[Detections],
    countries: Sequence[str],
    score_thr: float | None = None,
) -> Report:
    """Scores parallel lists, an entry per image. `score_thr` defaults to that of the best pooled F1."""
    if not len(predictions) == len(truths) == len(countries):
        raise ValueError("predictions, truths and countries need one entry per image each")
    matches = match(predictions, truths)
    if any(each.scores is None for each in predictions):
        score_thr = None
    elif score_thr is None:
        score_thr = _best(matches.scores, matches.hits[:, 0], len(matches.truth_labels))[1]

    def measure(group: _Images, labels: Sequence[int]) -> Metrics:
        return _measure(matches, group, labels, score_thr)

    everything = _Images(len(truths), np.arange(len(matches.images)), matches.truth_labels)
    all_labels = range(len(matches.classes))
    return Report(
        measure(everything, all_labels),
        {name: measure(everything, [label]) for label, name in enumerate(matches.classes)},
        {name: measure(group, all_labels) for name, group in _by_country(matches, countries).items()},
        matches,
    )


class _Images(NamedTuple):
    """A subset of the scored images: their number, their predictions' rows, and their labelled boxes' classes."""

    number: int
    rows: np.ndarray
    truth_labels: np.ndarray


def _by_country(matches: Matches, countries: Sequence[str]) -> dict[str, _Images]:
    """In one pass, since each folder of a user's data counts as a country and there may be thousands."""
    names, numbers = np.unique(np.array(countries, dtype=str), return_inverse=True)

    def rows_of_each(images: np.ndarray) -> list[np.ndarray]:
        ends = np.bincount(numbers[images], minlength=len(names)).cumsum()
        return np.split(np.argsort(numbers[images], kind="stable"), ends[:-1])

    parts = zip(
        names, np.bincount(numbers), rows_of_each(matches.images), rows_of_each(matches.truth_images), strict=False
    )
    return {str(name): _Images(int(count), rows, matches.truth_labels[truths]) for name, count, rows, truths in parts}


def _best(scores: np.ndarray, hits: np.ndarray, truths: int) -> tuple[float, float]:
    f1, threshold = curves.best_f1(scores, hits, truths)
    return f1, DEFAULT_SCORE_THR if threshold is None else threshold


def _measure(matches: Matches, images: _Images, labels: Sequence[int], score_thr: float | None) -> Metrics:
    """The figures for the given classes on those images. No threshold means no scores."""
    rows = images.rows[np.isin(matches.labels[images.rows], labels)]
    scores, hits = matches.scores[rows], matches.hits[rows, 0]
    truths = images.truth_labels[np.isin(images.truth_labels, labels)]
    boxes = len(truths)
    kept, right = (int(count[0]) for count in curves.counts_at(scores, hits, np.array([score_thr or 0.0])))
    best_f1, best_score_thr = _best(scores, hits, boxes)
    ranked = rows[matches.counts_for_ap[rows]]
    ap = (
        None
        if score_thr is None
        else curves.mean_average_precision(matches.labels[ranked], matches.hits[ranked], truths)
    )
    return Metrics(
        f1=2 * right / max(kept + boxes, 1),
        precision=right / max(kept, 1),
        recall=right / max(boxes, 1),
        score_thr=score_thr,
        best_f1=best_f1,
        best_score_thr=None if score_thr is None else best_score_thr,
        map50=None if ap is None else float(ap[0]),
        map50_95=None if ap is None else float(ap.mean()),
        images=images.number,
        boxes=boxes,
    )
