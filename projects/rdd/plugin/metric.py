"""`rdd.scoring` as an MMEngine metric."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from mmengine.evaluator import BaseMetric
from mmengine.registry import METRICS

from rdd.detections import Detections
from rdd.inference.letterbox import Letterbox
from rdd.io.masks import read_mask
from rdd.scoring import Report, score
from rdd.scoring.surface import Overlap, SurfaceMetrics
from rdd.surface import Surface

HEADLINE = ("map50", "map50_95", "f1", "precision", "recall", "best_f1", "score_thr", "road_iou", "cracked_iou")

KEPT_AS = np.float16  # every image's surface stays in memory


def surface_of(sample: dict[str, Any]) -> Surface | None:
    """A sample's predicted surface. A detector's output still has the letterbox's padding, which is removed."""
    if isinstance(found := sample.get("pred_surface"), Surface):
        return Surface(found.road.astype(KEPT_AS), found.cracked.astype(KEPT_AS))
    if found is None or "pad_param" not in sample:
        return None
    (height, width), (top, bottom, left, right) = sample["ori_shape"][:2], map(round, sample["pad_param"])
    rows, columns = sample["batch_input_shape"]
    letterbox = Letterbox(width, height, columns - left - right, rows - top - bottom, (top, bottom, left, right))
    return Surface(*letterbox.restore_grid(found.float().cpu().numpy()).astype(KEPT_AS))


@METRICS.register_module()
class RDDMetric(BaseMetric):
    """F1, precision, recall, mAP50 and mAP50-95: overall, per class and per country.

    F1, precision and recall are taken at `score_thr`, or else at the best threshold. On the main process, the last
    evaluation stays in `report`, `predictions` and `truths`.
    """

    default_prefix = "rdd"

    def __init__(self, score_thr: float | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.score_thr = score_thr
        self.report: Report | None = None
        self.predictions: Sequence[Detections] = ()
        self.truths: Sequence[Detections] = ()

    def process(self, data_batch: Any, data_samples: Sequence[dict[str, Any]]) -> None:
        for sample in data_samples:
            predicted, truth = (self.to_detections(sample, key) for key in ("pred_instances", "gt_instances"))
            overlap = None
            if surface := surface_of(sample):
                predicted = replace(predicted, surface=surface)
                if sample.get("mask_path"):
                    labelled = read_mask(sample["mask_path"], truth.width, truth.height)
                    overlap = Overlap.of(surface.mask(*labelled.shape[::-1]), labelled)
            # predictions of unlabelled classes cannot be scored
            if "ignored_instances" in sample and "country" in sample:
                predicted = predicted[~np.isin(predicted.labels, sample["ignored_instances"]["labels"].cpu().numpy())]
            self.results.append((predicted, truth, sample.get("country", "all"), overlap))

    def to_detections(self, sample: dict[str, Any], key: str) -> Detections:
        boxes, labels, scores = (
            sample[key][name].cpu().numpy().copy() if name in sample[key] else None
            for name in ("bboxes", "labels", "scores")
        )
        height, width = sample["ori_shape"][:2]
        classes = tuple(self.dataset_meta["classes"])
        return Detections(boxes, labels, scores, classes, sample["img_path"], width, height)  # type: ignore[arg-type]

    def compute_metrics(self, results: list[tuple[Detections, Detections, str, Overlap | None]]) -> dict[str, float]:
        self.predictions, self.truths, countries, overlaps = zip(*results, strict=True)
        self.report = score(self.predictions, self.truths, countries, self.score_thr)
        if masked := [Overlap(*each) for each in overlaps if each]:  # mmengine has made them plain tuples
            self.report = replace(self.report, surface=SurfaceMetrics.of(masked))
        figures = self.report.to_dict()
        groups = {"": figures | figures.get("surface", {})} | {
            f"{name}/": group for name, group in (figures["per_class"] | figures["per_country"]).items()
        }
        return {
            prefix + key: group[key]
            for prefix, group in groups.items()
            for key in HEADLINE
            if group.get(key) is not None
        }
