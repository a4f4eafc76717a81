"""`rdd train`"""

from typing import Annotated

from typer import Option

from rdd import zoo
from rdd.cli import run_options as shared


def command(
    config: shared.ConfigName,
    data: shared.Data = None,
    epochs: Annotated[int | None, Option(min=1)] = None,
    img_size: shared.ImgSize = None,
    batch_size: shared.BatchSize = None,
    pretrained: Annotated[
        str | None, Option(metavar="FILE|URL|none", help="Weights to start from, or a zoo name.")
    ] = None,
    seed: Annotated[int | None, Option(min=0, max=2**31)] = None,
    device: shared.Device = None,
    work_dir: shared.WorkDir = None,
    resume: Annotated[
        str | None, Option(metavar="[FILE]", help="Go on from the latest checkpoint, or from FILE.")
    ] = None,
    max_hours: Annotated[float | None, Option(min=1e-6, help="Shorten the schedule to end within this time.")] = None,
    cache_dir: Annotated[str | None, Option(metavar="DIR", help="Keep shrunk copies of large images there.")] = None,
    compile_network: Annotated[bool | None, Option("--compile", help="Use torch.compile.")] = None,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Also log to TensorBoard.")] = False,
    amp: shared.Amp = None,
    cfg_options: shared.CfgOptions = None,
    launcher: shared.Launcher = "none",
    local_rank: shared.LocalRank = 0,
) -> None:
    """Train a model, and score the best one on the validation images."""
    path = zoo.find_config(config)
    from rdd.plugin.runs.training import train

    flags = {
        "data_root": data,
        "max_epochs": epochs,
        "img_size": img_size,
        "batch_size": batch_size,
        "randomness.seed": seed,
        "work_dir": work_dir,
        "max_hours": max_hours,
        "cache_dir": cache_dir,
        "compile_network": compile_network,
        "precision": shared.precision_of(amp),
    }
    options = shared.config_options(cfg_options, flags)
    report = train(
        path, options, pretrained=pretrained, resume=resume, device=device, launcher=launcher, tensorboard=tensorboard
    )
    if report:
        print(report.table())
