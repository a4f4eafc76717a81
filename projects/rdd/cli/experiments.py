"""`rdd experiments`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd.cli import run_options as shared
from rdd.cli.predict import Imports
from rdd.errors import UserError


def command(
    models: Annotated[list[str], Argument(metavar="MODEL...", help="Model files, work folders or zoo names.")],
    data: Annotated[Path, Option(help="The dataset, whose validation images are searched.")] = Path("data/RDD2022"),
    score_thr: Annotated[float | None, Option(min=0, max=1, help="[default: the first model's own]")] = None,
    device: shared.Device = None,
    imports: Imports = None,
) -> None:
    """Time and score a model or an ensemble by batch size, folding and tracing, as the second paper does."""
    from rdd.data.dataset import load_dataset
    from rdd.inference.runtimes.devices import has_gpu
    from rdd.predictor.networks import load_source

    loaded = [load_source(model, imports or ()) for model in models]
    if not (images := load_dataset(data, loaded[0][1].classes).images("val")):
        raise UserError(f"{data} has no validation image: see `rdd data check`.")
    from rdd.plugin.export.experiments import run_experiments

    print(run_experiments(loaded, images, device or ("cuda" if has_gpu() else "cpu"), score_thr).as_titled())
