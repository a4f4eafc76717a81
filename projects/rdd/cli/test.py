"""`rdd test`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from rdd import zoo
from rdd.cli import run_options as shared


def command(
    config: shared.ConfigName,
    checkpoint: Annotated[str, Argument(help="A model file, a checkpoint, a work folder or a zoo name.")],
    data: shared.Data = None,
    split: Literal["val", "train", "all"] = "val",
    img_size: shared.ImgSize = None,
    batch_size: shared.BatchSize = None,
    score_thr: Annotated[float | None, Option(min=0, max=1, help="For F1. [default: the model's own]")] = None,
    device: shared.Device = None,
    work_dir: shared.WorkDir = None,
    show_dir: Annotated[Path | None, Option(help="Draw every image there, labelled and predicted.")] = None,
    tta: Annotated[bool, Option("--tta", help="Test-time augmentation.")] = False,
    amp: shared.Amp = None,
    cfg_options: shared.CfgOptions = None,
    launcher: shared.Launcher = "none",
    local_rank: shared.LocalRank = 0,
) -> None:
    """Score a model on labelled images. Classes and input size come from its weights."""
    path, weights = zoo.find_config(config), zoo.find_weights(checkpoint)
    from rdd.plugin.runs import testing

    flags = {
        "data_root": data,
        "img_size": img_size,
        "batch_size": batch_size,
        "work_dir": work_dir,
        "test_evaluator.score_thr": score_thr,
        "test_cfg.precision": shared.precision_of(amp),
    }
    cfg = testing.prepare(path, weights, shared.config_options(cfg_options, flags), split)
    if tta:
        from rdd.predictor import Predictor

        limits = cfg.model.test_cfg
        predictor = Predictor(
            weights,
            tta=True,
            large="resize",
            score_thr=limits.score_thr,
            nms_iou=limits.nms.iou_threshold,
            multi_label=limits.multi_label,
            img_size=cfg.img_size,
            device=device,
        )
        report = testing.test_predictor(cfg, weights, predictor.predict, show_dir)
    else:
        report = testing.test(cfg, weights, device=device, launcher=launcher, show_dir=show_dir)
    if report:
        print(report.table())
