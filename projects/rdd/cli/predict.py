"""`rdd predict`: find damage in photos and video."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from rdd.console import console

if TYPE_CHECKING:
    from rdd.predictor.job import Summary

Imports = Annotated[
    list[str] | None, Option("--import", metavar="MODULE", help="A module that registers the model's own components.")
]


def command(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help="Photos, videos, folders or globs.")],
    model: Annotated[
        list[str] | None,
        Option(help="A model file, export, work folder or zoo name; repeat for an ensemble. Default: the bundled one."),
    ] = None,
    out: Annotated[Path | None, Option(help="A .jsonl file or a .csv table. Default: standard output.")] = None,
    form: Annotated[
        Literal["jsonl", "csv", "submission"] | None,
        Option("--format", help="submission is the challenge's file. Default: by the ending of --out, else jsonl."),
    ] = None,
    show_dir: Annotated[Path | None, Option(help="A folder for annotated pictures.")] = None,
    mask_dir: Annotated[Path | None, Option(help="A folder for masks: 0 is the rest, 1 road, 2 cracked road.")] = None,
    score_thr: Annotated[float | None, Option(help="The lowest score kept. Default: the model's tuned one.")] = None,
    nms_iou: Annotated[float | None, Option(help="Boxes that overlap more are duplicates; 1 turns NMS off.")] = None,
    img_size: Annotated[int | None, Option(help="The network input's long side. Default: the model's.")] = None,
    batch_size: Annotated[int | None, Option(help="Default: 16 on a GPU, 1 on a CPU.")] = None,
    device: Annotated[str | None, Option(help="cpu, cuda or cuda:N. Default: a GPU if there is one.")] = None,
    runtime: Annotated[
        Literal["auto", "openvino", "onnx", "torch"], Option(help="auto is OpenVINO on a CPU, PyTorch on a GPU.")
    ] = "auto",
    precision: Annotated[
        Literal["auto", "float", "fp32", "int8"],
        Option(help="auto is int8 where the model has proven it and the CPU gains, else float: 16 bits, or 32."),
    ] = "auto",
    tta: Annotated[bool, Option("--tta", help="Also look at two smaller copies, one of them mirrored.")] = False,
    fusion: Annotated[Literal["nms", "wbf"], Option(help="How the boxes of several models or copies merge.")] = "nms",
    large: Annotated[
        Literal["auto", "resize", "crop", "tile"] | None,
        Option(help="Large images get a few tiles (auto, the default), are only shrunk, cropped, or fully tiled."),
    ] = None,
    tile_size: Annotated[int | None, Option(help="A tile's side in pixels. Default: twice the input size.")] = None,
    preset: Annotated[
        Literal["orddc2024"] | None, Option(help="The YOLOv7 paper's final system, with its two models.")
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
        console.print(f"Boxes cut, since a submission holds an image's five best: {summary.cut}")
    if summary.skipped:
        console.print(f"Files skipped in whole or part: {len(summary.skipped)}")
    for error in summary.skipped:
        console.print(f"  {error}")
