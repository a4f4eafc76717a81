"""From work folders to a comparison and its files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from rdd.console import console
from rdd.errors import UserError
from rdd.io.predictions import open_output
from rdd.io.tables import Table, as_csv
from rdd.plugin.export.cost import measure_cost
from rdd.plugin.studies import record
from rdd.plugin.studies.recipe import training_of
from rdd.scoring.comparing.comparison import Comparison
from rdd.scoring.comparing.intervals import differences, has_outcomes
from rdd.scoring.comparing.runs import SCORED, Group, Run, find_baseline, grouped, require_same_images
from rdd.scoring.history import figure_format, plot_histories

FORMATS: dict[str, Callable[[Comparison], str]] = {
    ".md": lambda comparison: comparison.joined(Table.as_markdown) + "\n",
    ".tex": lambda comparison: comparison.joined(Table.as_latex) + "\n",
    ".html": lambda comparison: f'<!doctype html><meta charset="utf-8">\n{comparison.joined(Table.as_html)}\n',
    ".csv": lambda comparison: as_csv(comparison.records()),
}


def read_row(name: str, folders: Sequence[Path]) -> list[Group]:
    """The runs of a study's row: one group, unless a run was tested again with other settings."""
    groups = grouped(list(map(Run.read, folders)), training_of)
    return [replace(groups[0], name=name)] if len(groups) == 1 else groups


def read_groups(folders: Sequence[Path]) -> list[Group]:
    """Groups the runs in these folders. A study's folder gives all its finished runs."""
    groups, loose = [], []
    folders = list({folder.resolve(): folder for folder in folders}.values())
    for folder in folders:
        if not record.is_study(folder):
            loose.append(folder)
            continue
        for name in record.Record.read(folder).rows:
            finished = [path.parent for path in sorted((folder / name).glob(f"*/{SCORED}"))]
            groups += read_row(name if len(folders) == 1 else str(folder / name), finished)
    taken = {run.folder.resolve() for group in groups for run in group.runs}
    groups += grouped([Run.read(folder) for folder in loose if folder.resolve() not in taken], training_of)
    if not folders:
        raise UserError("There is nothing to compare: name runs or prediction files.")
    if not groups:
        raise UserError(f"{folders[0]} has no finished run yet: run its `rdd study` command again to continue.")
    return sorted(groups, key=lambda group: _place(group, folders))


def _place(group: Group, folders: list[Path]) -> int:
    own = group.runs[0].folder
    return folders.index(own if own in folders else next(each for each in own.parents if each in folders))


def compare(groups: list[Group], baseline: str | None, files: Sequence[Path], curves: Path, rank: bool) -> Comparison:
    """Compares the groups, and writes the tables and curves. The default baseline is the first group."""
    if unknown := [path for path in files if path.suffix.lower() not in FORMATS]:
        raise UserError(f"--out {unknown[0]} names no format: end it with {', '.join(FORMATS)}.")
    figure_format(curves)
    require_same_images(groups)
    base = find_baseline(groups, baseline) if baseline else groups[0]
    if rank:
        groups = sorted(groups, key=lambda group: -(group.mean("Overall", "mAP50") or 0))
    costs = {
        group.name: measure_cost(group.runs[0].weights, size) for group in groups if (size := group.runs[0].img_size)
    }
    comparison = Comparison(groups, costs, base, differences(groups, base))
    if comparison.differences and (older := [group.name for group in groups if not has_outcomes(group)]):
        console.print(f"For intervals, score {', '.join(older)} again: rdd test RUN/config.py RUN --work-dir RUN")
    if costs:
        console.print(
            "GFLOPs and times are at each run's input size. "
            "Times are of the folded network, in PyTorch's fp32 on this machine."
        )
    for path in files:
        with open_output(path) as file:
            file.write(FORMATS[path.suffix.lower()](comparison))
    if files:
        console.print(f"Tables: {', '.join(map(str, files))}")
    if histories := {group.name: history for group in groups if (history := group.history())}:
        plot_histories(histories, curves)
        console.print(f"Curves: {curves}")
    return comparison
