"""Loss and mAP by epoch, for one run or several."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from rdd.errors import UserError
from rdd.io.atomic import atomic_path

FIGURE_SUFFIXES = (".png", ".svg", ".pdf", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
PANELS = {"loss": "Training loss per image", "map50": "Validation mAP50", "map50_95": "Validation mAP50-95"}


def figure_format(path: Path) -> str:
    if (suffix := path.suffix.lower()) not in FIGURE_SUFFIXES:
        raise UserError(f"{path} names no format for a figure: end it with {', '.join(FIGURE_SUFFIXES)}.")
    return suffix[1:]


def plot_histories(runs: Mapping[str, Sequence[Mapping[str, Any]]], path: Path) -> None:
    figure = Figure(figsize=(13, 4), layout="constrained")
    for axes, (key, title) in zip(figure.subplots(1, len(PANELS)), PANELS.items(), strict=True):
        for history in runs.values():
            rows = [row for row in history if key in row]
            axes.plot([row["epoch"] for row in rows], [row[key] for row in rows], marker=".")
        axes.set(title=title, xlabel="Epoch")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
    for text in axes.legend(axes.lines, list(runs)).get_texts():
        text.set_parse_math(False)
    with atomic_path(path) as partial:
        figure.savefig(partial, format=figure_format(path), dpi=110)
