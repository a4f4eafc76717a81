"""`rdd test`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd.choices import Large, Split
from rdd.cli import run_options as shared
from rdd.cli.predict import Imports, TileSize


def command(
    config: shared.ConfigName,
    checkpoint: Annotated[str, Argument(help="A model file, a checkpoint, a work folder or a zoo name.")],
    data: shared.Data = None,
    split: Annotated[Split | None, Option(help="The images to score. Default: val.")] = None,
    img_size: shared.ImgSize = None,
    batch_size: shared.BatchSize = None,
    score_thr: Annotated[
        float | None,
        Option(metavar="SCORE", min=0, max=1, help="The threshold for precision, recall and F1. Default: the model's."),
    ] = None,
    nms_iou: Annotated[
        float | None, Option(metavar="IOU", min=0, max=1, help="The IoU threshold of NMS. Default: the model's own.")
    ] = None,
    device: shared.Device = None,
    work_dir: shared.WorkDir = None,
    show_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Save every image in this folder, with its labels and its predictions.")
    ] = None,
    tta: Annotated[bool, Option("--tta", help="Use test-time augmentation, as in rdd predict.")] = False,
    large: Annotated[
        Large | None, Option(help="How to look at a large image, as in rdd predict. Default: resize.")
    ] = None,
    tile_size: TileSize = None,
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
        large=large,
        tile_size=tile_size,
        amp=amp,
        cfg_options=cfg_options,
        imports=imports,
        launcher=launcher,
    )
    if result.report:
        print(result.report.table())
