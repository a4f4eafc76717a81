"""`rdd train`"""

from typing import Annotated

from typer import Option

from rdd import zoo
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
    tensorboard: Annotated[bool, Option("--tensorboard", help="Also log to TensorBoard.")] = False,
    int8: Annotated[bool, Option("--int8", help="Calibrate the best model, as `rdd calibrate` does.")] = False,
    amp: shared.Amp = None,
    cfg_options: shared.CfgOptions = None,
    imports: Imports = None,
    launcher: shared.Launcher = "none",
    local_rank: shared.LocalRank = 0,
) -> None:
    """Train a model, and score the best one on the validation images."""
    path = zoo.find_config(config)
    shared.load_plugin(imports)
    from rdd.plugin.compat.config_links import follows_links
    from rdd.plugin.runs import stock
    from rdd.plugin.runs.training import train
    from rdd.plugin.settings.reading import change, read_config

    options = shared.config_options(cfg_options, {"work_dir": work_dir, "randomness.seed": seed})
    cfg = read_config(path, options)
    flags = {
        "--data": ("data_root", data),
        "--epochs": ("max_epochs", epochs),
        "--img-size": ("img_size", img_size),
        "--batch-size": ("batch_size", batch_size),
        "--teacher": ("teacher", teacher),
        "--max-hours": ("max_hours", max_hours),
        "--cache-dir": ("cache_dir", cache_dir),
        "--compile": ("compile_network", compile_network),
    }
    if not follows_links(cfg):
        given = {flag: value for flag, (_, value) in flags.items()}
        stock.prepare(
            cfg, given | {"--pretrained": pretrained, "--tensorboard": tensorboard, "--int8": int8}, device, launcher
        )
        if report := stock.train(cfg, amp, resume):
            print(report.table())
        return
    options |= shared.config_options(None, dict(flags.values(), precision=shared.precision_of(amp)))
    change(cfg, options)
    report = train(
        cfg,
        options,
        pretrained=pretrained,
        resume=resume,
        device=device,
        launcher=launcher,
        tensorboard=tensorboard,
        int8=int8,
    )
    if report:
        print(report.table())
