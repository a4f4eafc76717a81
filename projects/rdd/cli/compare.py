"""`rdd compare`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd.cli.predict import Imports


def command(
    folders: Annotated[list[Path], Argument(metavar="WORK_DIR...", help="Folders of finished runs, tests or studies.")],
    baseline: Annotated[str | None, Option(help="The row or folder to measure from. [default: the first]")] = None,
    out: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Also write a .md, .csv or .tex file. May be repeated.")
    ] = None,
    curves: Annotated[Path, Option(help="Where the overlaid curves go.")] = Path("work_dirs/compare.png"),
    imports: Imports = None,
) -> None:
    """Rank runs that were scored on the same images, and say whether they differ by more than chance."""
    from rdd.predictor.components import import_components

    import_components(imports)
    from rdd.plugin.studies.comparing import compare, read_groups
    from rdd.plugin.studies.record import is_study

    print(compare(read_groups(folders), baseline, out or (), curves, rank=not all(map(is_study, folders))), end="")
