"""The options that `rdd train` and `rdd test` share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd import choices

ConfigName = Annotated[str, Argument(metavar="CONFIG", help="A config file, or a name that `rdd models` lists.")]
Data = Annotated[Path | None, Option(metavar="DIR", help="The dataset's folder. Default: the config's, data/RDD2022.")]
Epochs = Annotated[int | None, Option(metavar="N", min=1, help="The number of epochs. Default: the config's.")]
ImgSize = Annotated[
    int | None,
    Option(
        metavar="PIXELS",
        help="The long side of the network's input, a multiple of 32. "
        "Default: the config's in training, the model's own in a test.",
    ),
]
BatchSize = Annotated[
    int | None,
    Option(metavar="N", min=1, help="The number of images in a batch, for each process. Default: the config's."),
]
Device = Annotated[
    str | None, Option(metavar="DEVICE", help="Where to run: cpu, cuda or cuda:N. Default: a GPU if there is one.")
]
WorkDir = Annotated[
    Path | None,
    Option(metavar="DIR", help="The folder for the results. Default: a folder in work_dirs, named after the config."),
]
CfgOptions = Annotated[
    list[str] | None,
    Option(
        metavar="KEY=VALUE...", help="Change settings of the config, as in mmdet: mosaic_prob=0.5 model.norm_eval=True."
    ),
]
Launcher = Annotated[
    str, Option(metavar="NAME", help="What started the processes of a distributed run: none, pytorch, slurm or mpi.")
]
Amp = Annotated[
    bool | None,
    Option(
        "--amp/--no-amp",
        help="Use mixed precision where the hardware supports it. Default: on in training, off in a test.",
    ),
]
LocalRank = Annotated[int, Option("--local-rank", "--local_rank", hidden=True)]
Tracker = Annotated[
    choices.Tracker | None, Option(help="Also log the run to this experiment tracker. Install its package first.")
]
