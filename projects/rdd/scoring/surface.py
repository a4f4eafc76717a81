"""How well predicted masks agree with labelled ones. Only pixels whose label is known count."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from rdd.io.tables import fraction
from rdd.surface import Mask

MIN_RANKED = 3


class Overlap(NamedTuple):
    """One picture's pixel counts. Cracking is counted only on road that was checked for it."""

    road_both: int
    road_either: int
    checked_road: int
    cracked_labelled: int
    cracked_predicted: int
    cracked_both: int

    @classmethod
    def of(cls, predicted: np.ndarray, labelled: np.ndarray) -> Self:
        known, checked = labelled != Mask.UNKNOWN, (labelled == Mask.ROAD) | (labelled == Mask.CRACKED)
        road, true_road = known & (predicted != Mask.REST), known & (labelled != Mask.REST)
        cracked, true_cracked = checked & (predicted == Mask.CRACKED), labelled == Mask.CRACKED
        parts = (road & true_road, road | true_road, checked, true_cracked, cracked, cracked & true_cracked)
        return cls(*(int(np.count_nonzero(part)) for part in parts))


@dataclass(frozen=True)
class SurfaceMetrics:
    """IoU is pooled over the pictures. The shares are means over those with checked road. None means undefined."""

    images: int
    road_iou: float | None
    cracked_iou: float | None
    cracked_share: float | None
    labelled_cracked_share: float | None
    cracked_spearman: float | None

    @classmethod
    def of(cls, overlaps: Sequence[Overlap]) -> Self:
        from scipy.stats import spearmanr

        total = Overlap(*np.sum(overlaps, axis=0).tolist())
        cracked_either = total.cracked_labelled + total.cracked_predicted - total.cracked_both
        checked = [each for each in overlaps if each.checked_road]
        predicted = [each.cracked_predicted / each.checked_road for each in checked]
        labelled = [each.cracked_labelled / each.checked_road for each in checked]
        has_ranks = len(checked) >= MIN_RANKED and min(len(set(predicted)), len(set(labelled))) > 1
        return cls(
            len(overlaps),
            total.road_both / total.road_either if total.road_either else None,
            total.cracked_both / cracked_either if cracked_either else None,
            float(np.mean(predicted)) if checked else None,
            float(np.mean(labelled)) if checked else None,
            float(spearmanr(predicted, labelled)[0]) if has_ranks else None,
        )

    def summary(self) -> str:
        line = f"Masks of {self.images:,} images: road IoU {fraction(self.road_iou)}"
        if self.cracked_share is None:
            return f"{line}."
        return (
            f"{line}, cracked IoU {fraction(self.cracked_iou)}. The cracked share is {self.cracked_share:.1%} against "
            f"the masks' {self.labelled_cracked_share:.1%}, with Spearman {fraction(self.cracked_spearman)}."
        )
