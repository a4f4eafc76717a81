"""`rdd train`: train a model."""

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
        str | None,
        Option(
            metavar="FILE|URL|NAME|none",
            help="The weights to start from: a file, a URL or a zoo name. none starts from random weights. "
            "Default: the config's.",
        ),
    ] = None,
    teacher: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Also learn from this trained model (distillation): a model file, work folder or zoo name.",
        ),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", min=0, max=2**31, help="The random seed. Default: the config's.")
    ] = None,
    device: shared.Device = None,
    work_dir: shared.WorkDir = None,
    resume: Annotated[
        str | None,
        Option(metavar="[FILE]", help="Continue a run from its latest checkpoint, or from the checkpoint FILE."),
    ] = None,
    max_hours: Annotated[
        float | None,
        Option(
            metavar="HOURS",
            min=1e-6,
            help="Reduce the number of epochs so that training ends within this time. Default: no limit.",
        ),
    ] = None,
    cache_dir: Annotated[
        str | None,
        Option(
            metavar="DIR", help="Keep smaller copies of large images in this folder, so that later epochs read faster."
        ),
    ] = None,
    compile_network: Annotated[
        bool | None,
        Option(
            "--compile/--no-compile",
            help="Run the network through torch.compile. Default: only for long runs on Hopper GPUs (H100, H200).",
        ),
    ] = None,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Short for --tracker tensorboard.")] = False,
    tracker: shared.Tracker = None,
    int8: Annotated[
        bool,
        Option(
            "--int8",
            help="At the end, calibrate the best model as `rdd calibrate` does, so that it runs faster on a CPU.",
        ),
    ] = False,
    amp: shared.Amp = None,
    cfg_options: shared.CfgOptions = None,
    imports: Imports = None,
    launcher: shared.Launcher = "none",
    local_rank: shared.LocalRank = 0,
) -> None:
    """Train a model. At the end, its best epoch is scored on the validation images."""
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
