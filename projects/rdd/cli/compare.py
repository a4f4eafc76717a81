"""`rdd compare`"""

from pathlib import Path
from typing import Annotated

from rich.console import Console
from rich.table import Table
from typer import Argument, Option

from rdd.cli.predict import Imports
from rdd.console import console


def command(
    folders: Annotated[list[Path], Argument(metavar="WORK_DIR...", help="Folders of finished runs or tests.")],
    curves: Annotated[Path, Option(help="Where the overlaid curves go.")] = Path("work_dirs/compare.png"),
    imports: Imports = None,
) -> None:
    """Rank runs that were scored on the same images."""
    from rdd.scoring.history import plot_histories
    from rdd.scoring.runs import Run, ranked

    runs = ranked([Run.read(folder) for folder in folders])
    from rdd.predictor.components import import_components

    import_components(imports)
    from rdd.plugin.export.cost import measure_cost

    columns = list(dict.fromkeys(name for run in runs for name in run.figures()))
    table = Table("Run", "Size", *columns, "Parameters", "GFLOPs", "ms an image", box=None, pad_edge=False)
    for run in runs:
        figures = ["-" if (value := run.figures().get(name)) is None else f"{value:.3f}" for name in columns]
        cost = measure_cost(run.weights, run.img_size)
        costs = [f"{cost.parameters:,}", f"{cost.gflops:.1f}", f"{cost.milliseconds:.1f}"]
        table.add_row(str(run.folder), str(run.img_size), *figures, *costs)
    Console(width=1000, markup=False, emoji=False).print(table)
    console.print("GFLOPs and times are at each run's size; times are PyTorch's fp32 network alone, on this machine.")
    if histories := {str(run.folder): run.history for run in runs if run.history}:
        plot_histories(histories, curves)
        console.print(f"Curves: {curves}")
