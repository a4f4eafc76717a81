"""`rdd study`: train several configs and compare them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd.cli import run_options as shared
from rdd.cli.predict import Imports


def command(
    configs: Annotated[
        list[str],
        Argument(metavar="CONFIG...", help="Config files or zoo names. The others are compared with the first."),
    ],
    grid: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=A,B",
            help="Try each value of a setting, as in img_size=512,640. Repeat it to try every combination.",
        ),
    ] = None,
    seeds: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            help="The number of runs for each config and fold, each with its own seed. "
            "Default: 3, or 1 with --folds or --countries.",
        ),
    ] = None,
    folds: Annotated[
        int | None, Option(metavar="K", min=2, help="Cross-validate on K folds. Default: use the dataset's split.")
    ] = None,
    countries: Annotated[
        bool, Option("--countries", help="Leave each country out of training in turn, and score on it.")
    ] = False,
    work_dir: Annotated[
        Path | None,
        Option(metavar="DIR", help="The folder for the runs and the tables. Default: work_dirs/study-FIRST_CONFIG."),
    ] = None,
    device: Annotated[
        str | None,
        Option(
            metavar="DEVICE",
            help="Where to run: cpu, cuda, or GPU numbers such as 0,2. Default: all GPUs, or the CPU if there is none.",
        ),
    ] = None,
    jobs: Annotated[
        int | None,
        Option(metavar="N", min=1, help="The number of runs at a time. Default: one for each GPU, or 1 on a CPU."),
    ] = None,
    data: shared.Data = None,
    epochs: shared.Epochs = None,
    img_size: shared.ImgSize = None,
    batch_size: shared.BatchSize = None,
    pretrained: Annotated[
        list[str] | None,
        Option(
            metavar="[CONFIG=]FILE",
            help="The weights to start from, as in `rdd train`: for all configs, or only for CONFIG. May be repeated.",
        ),
    ] = None,
    tracker: shared.Tracker = None,
    amp: shared.Amp = None,
    cfg_options: shared.CfgOptions = None,
    imports: Imports = None,
) -> None:
    """Train several configs and compare them. Each is trained several times. To resume, run the command again."""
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
