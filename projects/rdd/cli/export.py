"""`rdd export`: write a model in a form that runs without this package."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rdd.choices import ExportFormat
from rdd.cli.predict import Imports


def command(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model file, checkpoint, work folder or zoo name.")],
    to: Annotated[ExportFormat, Option(help="The format to write. torch is a traced TorchScript file.")],
    out: Annotated[
        Path,
        Option(
            metavar="PATH",
            help="Where to write: an .onnx file, a folder or .xml file for OpenVINO, or a .pt file. "
            "An existing file is never replaced.",
        ),
    ],
    static: Annotated[
        str | None,
        Option(
            metavar="HxW",
            help="For ONNX: fix the input's height and width in pixels, as in 288x512. Default: any multiples of 32.",
        ),
    ] = None,
    nms: Annotated[
        bool, Option("--nms", help="For ONNX: include the score threshold and non-maximum suppression.")
    ] = False,
    int8: Annotated[bool, Option("--int8", help="For OpenVINO: quantise the model to 8 bits. Needs --data.")] = False,
    data: Annotated[
        Path | None, Option(metavar="DIR", help="For --int8: a folder of photos to calibrate on. They need no labels.")
    ] = None,
    surface: Annotated[
        bool, Option("--surface", help="Add an output that shows where the road is and where it is cracked.")
    ] = False,
    imports: Imports = None,
) -> None:
    """Export a model to ONNX, OpenVINO or TorchScript. The export runs without this package."""
    from rdd.api import export

    print(export(model, to=to, out=out, static=static, nms=nms, surface=surface, int8=int8, data=data, imports=imports))
