"""The options that `rdd train` and `rdd test` share."""

import gc
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rdd.machine import collector_paused

ConfigName = Annotated[str, Argument(metavar="CONFIG", help="A config file, or a name that `rdd models` lists.")]
Data = Annotated[Path | None, Option(help="The dataset's folder. [default: data/RDD2022]")]
Epochs = Annotated[int | None, Option(min=1)]
ImgSize = Annotated[int | None, Option(help="The long side of the input, a multiple of 32.")]
BatchSize = Annotated[int | None, Option(min=1, help="Images per batch and process.")]
Device = Annotated[str | None, Option(help="cpu, cuda or cuda:N. [default: a GPU if there is one]")]
WorkDir = Annotated[Path | None, Option(help="Where the results go. [default: a folder in work_dirs]")]
CfgOptions = Annotated[list[str] | None, Option(metavar="KEY=VALUE...", help="Changes to the config.")]
Launcher = Annotated[str, Option(help="none, pytorch, slurm or mpi.")]
Amp = Annotated[bool | None, Option("--amp/--no-amp", help="Mixed precision, where the hardware has it.")]
LocalRank = Annotated[int, Option("--local-rank", "--local_rank", hidden=True)]


def load_plugin(imports: list[str] | None) -> None:
    """Modules live as long as the command, so they are kept from the garbage collector, which mmengine calls often."""
    from rdd.predictor.components import import_components

    is_first = "rdd.plugin" not in sys.modules
    with collector_paused():
        import_components(imports)
        if is_first:
            gc.freeze()


def config_options(cfg_options: list[str] | None, flags: dict[str, Any]) -> dict[str, Any]:
    """`--cfg-options` and the flags that were given, as changes to the config."""
    from rdd.plugin.settings.reading import parse_options

    given = {key: str(value) if isinstance(value, Path) else value for key, value in flags.items() if value is not None}
    return parse_options(cfg_options or []) | given


def precision_of(amp: bool | None) -> str | None:
    return None if amp is None else "auto" if amp else "fp32"
