"""`rdd compare`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from rdd.cli.data import Aliases, parse_aliases
from rdd.cli.predict import Imports


def command(
    sources: Annotated[
        list[Path],
        Argument(metavar="SOURCE...", help="Folders of finished runs, tests or studies, and prediction files."),
    ],
    data: Annotated[Path | None, Option(metavar="DIR", help="The labels for prediction files.")] = None,
    split: Annotated[Literal["val", "train", "all"], Option(help="Which images of --data count.")] = "val",
    aliases: Aliases = None,
    baseline: Annotated[str | None, Option(help="The row or folder to measure from. [default: the first]")] = None,
    out: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Also write a .md, .csv, .tex or .html file. May be repeated.")
    ] = None,
    curves: Annotated[Path, Option(help="Where the overlaid curves go: a .png, .svg or .pdf file.")] = Path(
        "work_dirs/compare.png"
    ),
    imports: Imports = None,
) -> None:
    """Rank runs and predictions on the same images, and say whether they differ by more than chance."""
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
