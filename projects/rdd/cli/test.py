"""`rdd test`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from rdd import zoo
from rdd.cli import run_options as shared
from rdd.cli.predict import Imports


def command(
    config: shared.ConfigName,
    checkpoint: Annotated[str, Argument(help="A model file, a checkpoint, a work folder or a zoo name.")],
    data: shared.Data = None,
    split: Annotated[Literal["val", "train", "all"] | None, Option(help="[default: val]")] = None,
    img_size: shared.ImgSize = None,
    batch_size: shared.BatchSize = None,
    score_thr: Annotated[float | None, Option(min=0, max=1, help="For F1. [default: the model's own]")] = None,
    nms_iou: Annotated[float | None, Option(min=0, max=1, help="[default: the model's own]")] = None,
    device: shared.Device = None,
    work_dir: shared.WorkDir = None,
    show_dir: Annotated[Path | None, Option(help="Draw every image there, labelled and predicted.")] = None,
    tta: Annotated[bool, Option("--tta", help="Test-time augmentation.")] = False,
    amp: shared.Amp = None,
    cfg_options: shared.CfgOptions = None,
    imports: Imports = None,
    launcher: shared.Launcher = "none",
    local_rank: shared.LocalRank = 0,
) -> None:
    """Score a model on labelled images. Classes, input size and thresholds come from its weights."""
    path, weights = zoo.find_config(config), zoo.find_weights(checkpoint)
    shared.load_plugin(imports)
    from rdd.plugin.compat.config_links import follows_links
    from rdd.plugin.compat.model_zoo import nms_iou_key
    from rdd.plugin.runs import stock, testing
    from rdd.plugin.settings.reading import change, read_config
    from rdd.plugin.settings.unread import own_modules

    cfg = read_config(path, shared.config_options(cfg_options, {"work_dir": work_dir}))
    if not follows_links(cfg):
        given: dict[str, object] = {
            "--data": data,
            "--split": split,
            "--img-size": img_size,
            "--batch-size": batch_size,
            "--amp": amp,
        }
        given |= {"--score-thr": score_thr, "--nms-iou": nms_iou, "--show-dir": show_dir, "--tta": tta}
        stock.prepare(cfg, given, device, launcher)
        return stock.test(cfg, weights)
    flags = {
        "data_root": data,
        "test_dataloader.dataset.split": split,
        "img_size": img_size,
        "batch_size": batch_size,
        nms_iou_key(cfg): nms_iou,
        "test_cfg.precision": shared.precision_of(amp),
    }
    change(cfg, shared.config_options(None, flags))
    for metric in testing.road_metrics(cfg) if score_thr is not None else ():
        metric.score_thr = score_thr
    testing.prepare(cfg, weights)
    predict = None
    if tta:
        from rdd.predictor import Predictor

        modules = [*(imports or ()), *own_modules(cfg)]
        predict = Predictor(weights, tta=True, device=device, imports=modules, **testing.predictor_options(cfg)).predict
    if report := testing.test(cfg, weights, device=device, launcher=launcher, show_dir=show_dir, predict=predict):
        print(report.table())
