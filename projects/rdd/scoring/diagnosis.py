"""What `rdd score --errors` adds: the kinds of error, and AP by the size and the thinness of a box."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any

import numpy as np

from rdd.detections import Detections, box_area
from rdd.io.tables import Table, fraction
from rdd.scoring.curves import mean_average_precision
from rdd.scoring.matching import IOU_THRESHOLDS, Pairs, all_boxes
from rdd.scoring.mistakes import KINDS, Mistakes
from rdd.scoring.report import Report

# COCO's size limits, for images scaled to LONG_SIDE, since RDD2022's are from 512 to 4,040 px wide.
LONG_SIDE = 640
SIZES = {"small": (0, 32), "medium": (32, 96), "large": (96, inf)}
THINNESS = {"compact": (1, 2), "long": (2, 5), "thin": (5, inf)}  # the long side over the short one

Ranges = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Diagnosis:
    """`predictions` and `truths` are those that the report was made from."""

    report: Report
    predictions: Sequence[Detections]
    truths: Sequence[Detections]

    @cached_property
    def mistakes(self) -> Mistakes:
        return Mistakes.find(self.report.matches, self.predictions, self.truths)

    @property
    def score_thr(self) -> float:
        return self.report.overall.score_thr or 0.0

    def to_dict(self) -> dict[str, Any]:
        matches, has_ap = self.report.matches, self.report.map50 is not None
        errors = {
            name: {
                "count": self.mistakes.count(kind, self.score_thr),
                "map50_gain": self.mistakes.gain(kind) if has_ap else None,
            }
            for kind, name in enumerate(KINDS)
        }
        boxes = all_boxes(self.predictions)[matches.order], all_boxes(self.truths)
        scale = np.array([LONG_SIDE / (max(each.width, each.height) or LONG_SIDE) for each in self.truths])
        images = matches.images, matches.truth_images
        sizes = [np.sqrt(box_area(each)) * scale[rows] for each, rows in zip(boxes, images, strict=True)]
        return {
            "errors": errors,
            "per_size": self._by_range(SIZES, *sizes),
            "per_thinness": self._by_range(THINNESS, *map(_thinness, boxes)),
        }

    def tables(self) -> str:
        figures = self.to_dict()
        rows = [
            [f"{name}: {KINDS[name]}", str(each["count"]), fraction(each["map50_gain"], "+")]
            for name, each in figures["errors"].items()
        ]
        tables = [Table("", ["Error", "count", "mAP50 gain if fixed"], rows)]
        for key, ranges, heading in (
            ("per_size", SIZES, f"Size, in px at {LONG_SIDE}"),
            ("per_thinness", THINNESS, "Thinness, long side / short"),
        ):
            rows = [
                [_named(name, *ranges[name]), str(each["boxes"]), fraction(each["map50"]), fraction(each["map50_95"])]
                for name, each in figures[key].items()
            ]
            tables.append(Table("", [heading, "boxes", "mAP50", "mAP50-95"], rows))
        return "\n\n".join(table.as_plain() for table in tables)

    def _by_range(self, ranges: Ranges, predicted: np.ndarray, labelled: np.ndarray) -> dict[str, dict[str, Any]]:
        figures = {}
        for name, (low, high) in ranges.items():
            inside, truths_inside = ((values >= low) & (values < high) for values in (predicted, labelled))
            ap = self._average_precision(inside, truths_inside) if self.report.map50 is not None else None
            map50, map50_95 = (None, None) if ap is None else (float(ap[0]), float(np.mean(ap)))
            figures[name] = {"boxes": int(truths_inside.sum()), "map50": map50, "map50_95": map50_95}
        return figures

    def _average_precision(self, inside: np.ndarray, truths_inside: np.ndarray) -> np.ndarray | None:
        """AP for one range, as in COCO. Labels inside it are matched first; boxes that belong outside are ignored."""
        matches, pairs = self.report.matches, self.report.matches.pairs
        if not truths_inside.any():
            return None
        turn = np.lexsort((~truths_inside[pairs.truth], pairs.prediction))
        pairs, same_class = (
            Pairs(pairs.prediction[turn], pairs.truth[turn], pairs.iou[turn]),
            matches.same_class()[turn],
        )
        by_threshold = []
        for threshold in IOU_THRESHOLDS:
            rows, found = pairs.assign(same_class & (pairs.iou >= threshold))
            hits, kept = np.zeros((len(inside), 1), bool), inside.copy()
            hits[rows], kept[rows] = True, truths_inside[found]
            kept &= matches.counts_for_ap
            by_threshold.append(
                mean_average_precision(matches.labels[kept], hits[kept], matches.truth_labels[truths_inside])
            )
        return np.array(by_threshold).ravel()


def _thinness(boxes: np.ndarray) -> np.ndarray:
    sides = np.maximum(boxes[:, 2:] - boxes[:, :2], 1e-9)
    return sides.max(axis=1) / sides.min(axis=1)


def _named(name: str, low: float, high: float) -> str:
    return f"{name}: from {low}" if high == inf else f"{name}: {low} to {high}"
