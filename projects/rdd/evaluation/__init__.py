"""The MMEngine metric. Importing this package registers it."""

from rdd.evaluation.metric import RDDMetric

__all__ = ["RDDMetric"]
