"""`rdd export`: write a model in a form that runs without this package."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from rdd.cli.predict import Imports
from rdd.console import console
from rdd.errors import UserError

LOW_AGREEMENT = 0.9


def command(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model file, checkpoint, work folder or zoo name.")],
    to: Annotated[Literal["onnx", "openvino", "torch"], Option(help="torch is a traced TorchScript file.")],
    out: Annotated[Path, Option(help="A new .onnx file, a folder or .xml file for OpenVINO, or a .pt file.")],
    int8: Annotated[bool, Option("--int8", help="Quantise an OpenVINO export to 8 bits; needs --data.")] = False,
    data: Annotated[Path | None, Option(metavar="DIR", help="Photos to calibrate on; no labels are needed.")] = None,
    surface: Annotated[bool, Option("--surface", help="Add a third output: where road is, and is cracked.")] = False,
    imports: Imports = None,
) -> None:
    """Export a model to ONNX, OpenVINO or traced PyTorch."""
    if int8 != (data is not None) or (int8 and to != "openvino"):
        raise UserError("--int8 and --data go together, and with OpenVINO: use --to openvino --int8 --data DIR.")
    check_target(to, out)

    from rdd.predictor.networks import load_source

    detector, info = load_source(model, imports or ())
    if surface and not info.has_surface:
        raise UserError(f"--surface needs a model with a surface head, and {model} has none: leave it out.")
    from rdd.plugin.export.formats import export, without_surface

    info = info if surface else without_surface(detector, info)
    if data is None:
        from rdd.plugin.export.tracing import MAX_BOX_ERROR

        export(detector, info, to, out)
        print(f"Wrote {out}; it gives the model's boxes to {MAX_BOX_ERROR} px")
        return

    from rdd.plugin.export.int8 import export_int8

    agreement = export_int8(detector, info, data, out)
    if agreement is None:
        print(f"Wrote {out}")
        console.print(f"The model finds no damage in {data}, so the export is unchecked: calibrate on damaged roads.")
        return
    print(f"Wrote {out}; with the model's own detections as labels, its mAP50 is {agreement:.3f}")
    if agreement < LOW_AGREEMENT:
        console.print("That is low: compare both with `rdd predict` and `rdd score` before relying on the export.")


def check_target(to: str, out: Path) -> None:
    from rdd.inference.runtimes import TRACED_SUFFIXES

    endings = {"onnx": (".onnx",), "torch": TRACED_SUFFIXES}.get(to)
    if endings and out.suffix.lower() not in endings:
        raise UserError(f"--out {out} has the wrong ending for --to {to}: end it in {endings[0]}.")
    if endings:
        files = [out]
    elif out.suffix.lower() == ".xml":
        files = [out, out.with_suffix(".bin")]
    else:
        files = [out] if out.is_file() else [out / "model.xml", out / "model.bin", out / "best.safetensors"]
    if existing := next((file for file in files if file.exists()), None):
        raise UserError(f"{existing} already exists, and nothing is overwritten: remove it, or choose another --out.")
