"""`rdd experiments`: the YOLOv7 paper's experiments on inference speed."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd.cli import run_options as shared
from rdd.cli.predict import Imports
from rdd.errors import UserError


def command(
    models: Annotated[
        list[str], Argument(metavar="MODEL...", help="A model file, work folder or zoo name. Several make an ensemble.")
    ],
    data: Annotated[Path, Option(metavar="DIR", help="The dataset whose validation images are used.")] = Path(
        "data/RDD2022"
    ),
    score_thr: Annotated[
        float | None,
        Option(
            metavar="SCORE",
            min=0,
            max=1,
            help="The score threshold for F1. Default: the first model's tuned threshold.",
        ),
    ] = None,
    device: shared.Device = None,
    imports: Imports = None,
) -> None:
    """Repeat the YOLOv7 paper's speed experiments. They measure time and F1 by batch size, folding and tracing."""
    from rdd.data.dataset import load_dataset
    from rdd.inference.runtimes.devices import has_gpu
    from rdd.predictor.networks import load_source

    loaded = [load_source(model, imports or ()) for model in models]
    if not (images := load_dataset(data, loaded[0][1].classes).images("val")):
        raise UserError(f"{data} has no validation image: see `rdd data check`.")
    from rdd.plugin.export.experiments import run_experiments

    print(run_experiments(loaded, images, device or ("cuda" if has_gpu() else "cpu"), score_thr).as_titled())
