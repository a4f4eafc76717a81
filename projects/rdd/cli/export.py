"""`rdd export`: write a model in a form that runs without this package."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from rdd.cli.predict import Imports


def command(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model file, checkpoint, work folder or zoo name.")],
    to: Annotated[Literal["onnx", "openvino", "torch"], Option(help="torch is a traced TorchScript file.")],
    out: Annotated[Path, Option(help="A new .onnx file, a folder or .xml file for OpenVINO, or a .pt file.")],
    static: Annotated[str | None, Option(metavar="HxW", help="Fix an ONNX file's input to this shape.")] = None,
    nms: Annotated[bool, Option("--nms", help="Put the threshold and NMS into an ONNX file.")] = False,
    int8: Annotated[bool, Option("--int8", help="Quantise an OpenVINO export to 8 bits; needs --data.")] = False,
    data: Annotated[Path | None, Option(metavar="DIR", help="Photos to calibrate on; no labels are needed.")] = None,
    surface: Annotated[bool, Option("--surface", help="Add a third output: where road is, and is cracked.")] = False,
    imports: Imports = None,
) -> None:
    """Export a model to ONNX, OpenVINO or traced PyTorch."""
    from rdd.api import export

    print(export(model, to=to, out=out, static=static, nms=nms, surface=surface, int8=int8, data=data, imports=imports))
