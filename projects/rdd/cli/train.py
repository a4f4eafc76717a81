"""`rdd train`"""

from typing import Annotated

from typer import Option

from rdd.cli import run_options as shared
from rdd.cli.predict import Imports


def command(
    config: shared.ConfigName,
    data: shared.Data = None,
    epochs: shared.Epochs = None,
    img_size: shared.ImgSize = None,
    batch_size: shared.BatchSize = None,
    pretrained: Annotated[
        str | None, Option(metavar="FILE|URL|none", help="Weights to start from, or a zoo name.")
    ] = None,
    teacher: Annotated[str | None, Option(metavar="FILE", help="A trained model to learn from.")] = None,
    seed: Annotated[int | None, Option(min=0, max=2**31)] = None,
    device: shared.Device = None,
    work_dir: shared.WorkDir = None,
    resume: Annotated[
        str | None, Option(metavar="[FILE]", help="Go on from the latest checkpoint, or from FILE.")
    ] = None,
    max_hours: Annotated[float | None, Option(min=1e-6, help="Shorten the schedule to end within this time.")] = None,
    cache_dir: Annotated[str | None, Option(metavar="DIR", help="Keep shrunk copies of large images there.")] = None,
    compile_network: Annotated[bool | None, Option("--compile/--no-compile", help="Use torch.compile.")] = None,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Short for --tracker tensorboard.")] = False,
    tracker: shared.Tracker = None,
    int8: Annotated[bool, Option("--int8", help="Calibrate the best model, as `rdd calibrate` does.")] = False,
    amp: shared.Amp = None,
    cfg_options: shared.CfgOptions = None,
    imports: Imports = None,
    launcher: shared.Launcher = "none",
    local_rank: shared.LocalRank = 0,
) -> None:
    """Train a model, and score the best one on the validation images."""
    from rdd.api import train

    tracker = tracker or ("tensorboard" if tensorboard else None)
    result = train(
        config,
        data=data,
        epochs=epochs,
        img_size=img_size,
        batch_size=batch_size,
        pretrained=pretrained,
        teacher=teacher,
        seed=seed,
        device=device,
        work_dir=work_dir,
        resume=resume,
        max_hours=max_hours,
        cache_dir=cache_dir,
        compile=compile_network,
        tracker=tracker,
        int8=int8,
        amp=amp,
        cfg_options=cfg_options,
        imports=imports,
        launcher=launcher,
    )
    if result.report:
        print(result.report.table())
