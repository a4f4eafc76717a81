"""The precision-recall curve, the F1 curve and the confusion matrix of a report."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rdd.io.atomic import atomic_path
from rdd.scoring import curves
from rdd.scoring.report import Report


def save_plots(report: Report, folder: str | Path) -> None:
    plots = {"pr_curve": _draw_precision_recall, "f1_curve": _draw_f1, "confusion_matrix": _draw_confusion}
    with matplotlib.rc_context({"text.parse_math": False}):  # a $ in a class name is not a formula
        for name, draw in plots.items():
            figure = Figure(figsize=(7, 5), dpi=120, layout="constrained")
            draw(figure.subplots(), report)
            with atomic_path(Path(folder) / f"{name}.png") as partial:
                figure.savefig(partial, format="png")


def _draw_precision_recall(axes: Axes, report: Report) -> None:
    matches, precisions = report.matches, []
    for label, (name, metrics) in enumerate(report.per_class.items()):
        if metrics.map50 is not None:
            hits = matches.hits[(matches.labels == label) & matches.counts_for_ap, 0]
            precisions.append(curves.precision_by_recall(hits, metrics.boxes))
            axes.plot(curves.RECALL_POINTS, precisions[-1], color=f"C{label}", label=f"{name}: {metrics.map50:.3f}")
    if precisions:
        mean = np.mean(precisions, axis=0)
        axes.plot(curves.RECALL_POINTS, mean, color="black", linewidth=2.5, label=f"mean: {report.map50:.3f}")
        axes.legend(title="AP50")
    axes.set(title="Precision and recall at IoU 0.5", xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.3)


def _draw_f1(axes: Axes, report: Report) -> None:
    matches, thresholds = report.matches, np.linspace(0, 1, 501)
    for label, (name, metrics) in enumerate(report.per_class.items()):
        if metrics.boxes:
            rows = matches.labels == label
            f1 = curves.f1_at(matches.scores[rows], matches.hits[rows, 0], metrics.boxes, thresholds)
            axes.plot(thresholds, f1, color=f"C{label}", label=f"{name}: {metrics.best_f1:.3f}")
    pooled = curves.f1_at(matches.scores, matches.hits[:, 0], report.overall.boxes, thresholds)
    axes.plot(thresholds, pooled, color="black", linewidth=2.5, label=f"pooled: {report.overall.best_f1:.3f}")
    if (best := report.best_score_thr) is not None:
        axes.axvline(best, color="grey", linestyle="--", label=f"at score {best:.3f}")
    axes.legend(title="Best F1")
    axes.set(title="F1 at IoU 0.5", xlabel="Score threshold", ylabel="F1", xlim=(0, 1), ylim=(0, 1.02))
    axes.grid(alpha=0.3)


def _draw_confusion(axes: Axes, report: Report) -> None:
    threshold = report.overall.score_thr or 0.0
    counts = report.matches.confusion(threshold)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in list(np.ndenumerate(counts))[:-1]:  # the last cell, no box on either side, has no count
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, str(count), color=colour, ha="center", va="center")
    axes.set_xticks(range(len(counts)), [*report.matches.classes, "missed"], rotation=30, ha="right")
    axes.set_yticks(range(len(counts)), [*report.matches.classes, "no damage"])
    axes.set(title=f"Boxes at score {threshold:.3f}, shaded by share of the row", xlabel="Predicted", ylabel="Labelled")
