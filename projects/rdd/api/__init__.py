"""The commands as functions. Each takes its command's options as keywords, and bad input raises UserError."""

from rdd.api.exporting import ExportResult, export
from rdd.api.runs import RunResult, test, train
from rdd.api.studies import compare, study

__all__ = ["ExportResult", "RunResult", "compare", "export", "study", "test", "train"]
