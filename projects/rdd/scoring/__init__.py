"""F1 and COCO's average precision, overall, per class and per country."""

from rdd.scoring.report import Report, score

__all__ = ["Report", "score"]
