"""`rdd.scoring` as an MMEngine metric."""

from collections.abc import Sequence
from typing import Any

from mmengine.evaluator import BaseMetric
from mmengine.registry import METRICS

from rdd.detections import Detections
from rdd.scoring import Report, score

HEADLINE = ("map50", "map50_95", "f1", "precision", "recall", "best_f1", "score_thr")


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
            self.results.append((predicted, truth, sample.get("country", "all")))

    def to_detections(self, sample: dict[str, Any], key: str) -> Detections:
        boxes, labels, scores = (
            sample[key][name].cpu().numpy().copy() if name in sample[key] else None
            for name in ("bboxes", "labels", "scores")
        )
        height, width = sample["ori_shape"][:2]
        classes = tuple(self.dataset_meta["classes"])
        return Detections(boxes, labels, scores, classes, sample["img_path"], width, height)  # type: ignore[arg-type]

    def compute_metrics(self, results: list[tuple[Detections, Detections, str]]) -> dict[str, float]:
        self.predictions, self.truths, countries = zip(*results, strict=True)
        self.report = score(self.predictions, self.truths, countries, self.score_thr)
        figures = self.report.to_dict()
        groups = {"": figures} | {
            f"{name}/": group for name, group in (figures["per_class"] | figures["per_country"]).items()
        }
        return {
            prefix + key: group[key]
            for prefix, group in groups.items()
            for key in HEADLINE
            if group.get(key) is not None
        }
