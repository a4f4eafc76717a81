"""`rdd test`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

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
    from rdd.api import test

    result = test(
        config,
        checkpoint,
        data=data,
        split=split,
        img_size=img_size,
        batch_size=batch_size,
        score_thr=score_thr,
        nms_iou=nms_iou,
        device=device,
        work_dir=work_dir,
        show_dir=show_dir,
        tta=tta,
        amp=amp,
        cfg_options=cfg_options,
        imports=imports,
        launcher=launcher,
    )
    if result.report:
        print(result.report.table())
