"""`rdd study`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd.cli import run_options as shared
from rdd.cli.predict import Imports


def command(
    configs: Annotated[
        list[str], Argument(metavar="CONFIG...", help="Config files or zoo names. The first is the baseline.")
    ],
    grid: Annotated[
        list[str] | None, Option(metavar="KEY=A,B", help="A row for each value of this setting. May be repeated.")
    ] = None,
    seeds: Annotated[int | None, Option(min=1, help="Runs of each config and fold. [default: 3; 1 with folds]")] = None,
    folds: Annotated[int | None, Option(min=2, help="Cross-validate on this many folds.")] = None,
    countries: Annotated[bool, Option("--countries", help="Leave out each country in turn, and score on it.")] = False,
    work_dir: Annotated[Path | None, Option(help="[default: work_dirs/study-FIRST_CONFIG]")] = None,
    device: Annotated[str | None, Option(help="cpu, cuda, or GPUs such as 0,2. [default: all GPUs]")] = None,
    jobs: Annotated[int | None, Option(min=1, help="Runs at a time. [default: one a GPU, or one]")] = None,
    data: shared.Data = None,
    epochs: shared.Epochs = None,
    img_size: shared.ImgSize = None,
    batch_size: shared.BatchSize = None,
    pretrained: Annotated[
        list[str] | None,
        Option(metavar="[CONFIG=]FILE", help="Weights to start from, as in rdd train. May be repeated."),
    ] = None,
    tracker: shared.Tracker = None,
    amp: shared.Amp = None,
    cfg_options: shared.CfgOptions = None,
    imports: Imports = None,
) -> None:
    """Train several configs by seeds, folds or countries, and compare them. Run it again to go on."""
    from rdd.api import study

    print(
        study(
            configs,
            grid=grid,
            seeds=seeds,
            folds=folds,
            countries=countries,
            work_dir=work_dir,
            device=device,
            jobs=jobs,
            data=data,
            epochs=epochs,
            img_size=img_size,
            batch_size=batch_size,
            pretrained=pretrained,
            tracker=tracker,
            amp=amp,
            cfg_options=cfg_options,
            imports=imports,
        )
    )
