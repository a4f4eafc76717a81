"""The options that `rdd train` and `rdd test` share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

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
Tracker = Annotated[Literal["wandb", "mlflow", "tensorboard"] | None, Option(help="Also log the run there.")]
