"""`rdd predict`: find damage in photos and video."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from rdd.choices import Large
from rdd.console import console

if TYPE_CHECKING:
    from rdd.predictor.job import Summary

Imports = Annotated[
    list[str] | None,
    Option(
        "--import",
        metavar="MODULE",
        help="Import a Python module that registers your own model components. May be repeated.",
    ),
]
TileSize = Annotated[
    int | None, Option(metavar="PIXELS", help="For --large tile: the side of a tile. Default: twice the input size.")
]


def command(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...", help="Photos, videos, folders or wildcard patterns. Subfolders are included."
        ),
    ],
    model: Annotated[
        list[str] | None,
        Option(
            metavar="MODEL",
            help="A model file, checkpoint, export, work folder or zoo name. Repeat it for an ensemble. "
            "Default: the bundled model.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the results to a .jsonl or .csv file. Default: standard output."),
    ] = None,
    form: Annotated[
        Literal["jsonl", "csv", "submission"] | None,
        Option(
            "--format",
            help="The format of the results. submission is the challenge's format. "
            "Default: csv if --out ends in .csv, otherwise jsonl.",
        ),
    ] = None,
    show_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Save the pictures, with their boxes drawn, in this folder.")
    ] = None,
    mask_dir: Annotated[
        Path | None,
        Option(
            metavar="DIR",
            help="Save a mask of each picture in this folder: 1 is road, 2 is cracked road, and 0 is everything else.",
        ),
    ] = None,
    score_thr: Annotated[
        float | None,
        Option(
            metavar="SCORE",
            help="Keep only boxes with at least this score, from 0 to 1. Default: the model's tuned threshold.",
        ),
    ] = None,
    nms_iou: Annotated[
        float | None,
        Option(
            metavar="IOU",
            help="Of two boxes of one class that overlap by more than this IoU, keep the better one. 1 keeps both. "
            "Default: the model's own.",
        ),
    ] = None,
    img_size: Annotated[
        int | None, Option(metavar="PIXELS", help="The long side of the network's input. Default: the model's own.")
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="N", help="The number of images in a batch. Default: 16 on a GPU, 1 on a CPU.")
    ] = None,
    device: Annotated[
        str | None, Option(metavar="DEVICE", help="Where to run: cpu, cuda or cuda:N. Default: a GPU if there is one.")
    ] = None,
    runtime: Annotated[
        Literal["auto", "openvino", "onnx", "torch"],
        Option(help="The library that runs the model. auto is OpenVINO on a CPU and PyTorch on a GPU."),
    ] = "auto",
    precision: Annotated[
        Literal["auto", "float", "fp32", "int8"],
        Option(
            help="The number format. "
            "auto is int8 if the model's calibration passed its check and the CPU is faster with it, otherwise "
            "float. float is 16 bits where the hardware supports them, otherwise 32."
        ),
    ] = "auto",
    tta: Annotated[
        bool,
        Option(
            "--tta",
            help="Test-time augmentation: also run on two smaller copies of each image, one of them mirrored. Slower.",
        ),
    ] = False,
    fusion: Annotated[
        Literal["nms", "wbf"],
        Option(
            help="How to merge the boxes of an ensemble or of --tta. "
            "nms keeps the best of overlapping boxes, and wbf averages them."
        ),
    ] = "nms",
    large: Annotated[
        Large | None,
        Option(
            help="How to look at a large image. resize shrinks it, auto also looks at its road in a few tiles, "
            "tile covers all of it with tiles, and crop takes its lower-left square. "
            "Default: auto for photos, and resize for video."
        ),
    ] = None,
    tile_size: TileSize = None,
    preset: Annotated[
        Literal["orddc2024"] | None,
        Option(help="Run the YOLOv7 paper's final system. It needs that paper's two models, which you train yourself."),
    ] = None,
    imports: Imports = None,
) -> int:
    """Find damage in photos and video."""
    from rdd.predictor import Predictor
    from rdd.predictor.job import Job

    job = Job(sources, out, form, show_dir, mask_dir)
    predictor = Predictor(
        model,
        score_thr=score_thr,
        nms_iou=nms_iou,
        img_size=img_size,
        batch_size=batch_size,
        device=device,
        runtime=runtime,
        precision=precision,
        tta=tta,
        fusion=fusion,
        large=large,
        tile_size=tile_size,
        preset=preset,
        imports=imports or (),
    )
    threshold = f"preset {preset}" if preset else f"score {predictor.score_thr:.3f} or more"
    console.print(f"{predictor.runtime}, at {predictor.img_size} px, {threshold}")
    summary = job.run(predictor)
    report(summary, predictor.classes, form == "submission")
    if written := [str(path) for path in (out, show_dir, mask_dir) if path]:
        console.print(f"Wrote {' and '.join(written)}")
    return 1 if summary.skipped else 0


def report(summary: "Summary", classes: tuple[str, ...], is_submission: bool) -> None:
    counts = ", ".join(f"{name} {summary.boxes[name]}" for name in classes)
    console.print(f"Damage in {summary.damaged} of {summary.images} images: {counts}")
    if is_submission:
        console.print(f"Boxes cut, because a submission holds only the five best of an image: {summary.cut}")
    if summary.skipped:
        console.print(f"Files skipped in whole or part: {len(summary.skipped)}")
    for error in summary.skipped:
        console.print(f"  {error}")
