"""`rdd compare`: rank runs and prediction files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd.choices import Split
from rdd.cli.data import Aliases, parse_aliases
from rdd.cli.predict import Imports


def command(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="SOURCE...",
            help="Work folders of finished runs, tests or studies, or prediction files from any detector.",
        ),
    ],
    data: Annotated[
        Path | None, Option(metavar="DIR", help="The labelled dataset on which prediction files are scored.")
    ] = None,
    split: Annotated[Split, Option(help="The images of --data on which prediction files are scored.")] = "val",
    aliases: Aliases = None,
    baseline: Annotated[
        str | None,
        Option(
            metavar="ROW", help="The row name or folder that the others are compared with. Default: the first SOURCE."
        ),
    ] = None,
    out: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Also write the tables to a .md, .csv, .tex or .html file. May be repeated."),
    ] = None,
    curves: Annotated[
        Path, Option(metavar="FILE", help="The .png, .svg or .pdf file for the plot of all rows' curves.")
    ] = Path("work_dirs/compare.png"),
    imports: Imports = None,
) -> None:
    """Rank runs and prediction files on the same images. The tables show whether they differ by more than chance."""
    from rdd.api import compare

    print(
        compare(
            sources,
            data=data,
            split=split,
            aliases=parse_aliases(aliases),
            baseline=baseline,
            out=out,
            curves=curves,
            imports=imports,
        )
    )
