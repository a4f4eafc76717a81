"""`rdd.export`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rdd.api.options import PathLike, listed
from rdd.api.runs import model_path
from rdd.console import console
from rdd.errors import UserError, check_choices

Format = Literal["onnx", "openvino", "torch"]
LOW_AGREEMENT = 0.9


@dataclass(frozen=True, repr=False)
class ExportResult:
    """It stands for its path. `agreement` is an int8 export's mAP50, with the model's own detections as labels."""

    path: Path
    box_error: float | None = None  # the most by which its boxes differ from the model's, in pixels
    agreement: float | None = None

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        if self.agreement is not None:
            return f"Wrote {self.path}; with the model's own detections as labels, its mAP50 is {self.agreement:.3f}"
        return f"Wrote {self.path}" + (f"; it gives the model's boxes to {self.box_error} px" if self.box_error else "")


def export(
    model: PathLike,
    *,
    to: Format,
    out: PathLike,
    static: str | tuple[int, int] | None = None,
    nms: bool = False,
    surface: bool = False,
    int8: bool = False,
    data: PathLike | None = None,
    imports: Sequence[PathLike] | None = None,
) -> ExportResult:
    """Writes a model in a form that runs without this package. `static` is the input's height and width."""
    check_choices(to=(to, Format))
    if int8 != (data is not None) or (int8 and to != "openvino"):
        raise UserError("--int8 and --data go together, and with OpenVINO: use --to openvino --int8 --data DIR.")
    if (static or nms) and to != "onnx":
        raise UserError("--static and --nms are for ONNX: use --to onnx.")
    shape, out = _shape(static) if static else None, Path(out)
    _check_target(to, out)

    from rdd.predictor.networks import load_source

    detector, info = load_source(model_path(model), listed(imports))
    if surface and not info.has_surface:
        raise UserError(f"--surface needs a model with a surface head, and {model_path(model)} has none: leave it out.")
    from rdd.plugin.export import formats, tracing

    info = info if surface else formats.without_surface(detector, info)
    if data is None:
        formats.export(detector, info, to, out, shape, nms)
        return ExportResult(out, tracing.MAX_BOX_ERROR)

    from rdd.plugin.export.int8 import export_int8

    agreement = export_int8(detector, info, Path(data), out)
    if agreement is None:
        console.print(f"The model finds no damage in {data}, so the export is unchecked: calibrate on damaged roads.")
    elif agreement < LOW_AGREEMENT:
        console.print("Its agreement is low: compare both with `rdd predict` and `rdd score` before relying on it.")
    return ExportResult(out, agreement=agreement)


def _shape(static: str | tuple[int, int]) -> tuple[int, int]:
    from rdd.inference.letterbox import STRIDE
    from rdd.io.model_file import MAX_IMG_SIZE

    text = static if isinstance(static, str) else "x".join(map(str, static))
    sides = list(map(int, match.groups())) if (match := re.fullmatch(r"(\d{1,5})[xX](\d{1,5})", text)) else [0]
    if any(side % STRIDE or not 0 < side <= MAX_IMG_SIZE for side in sides):
        raise UserError(f"--static {text} is no input shape: give height and width in multiples of 32, as in 288x512.")
    return sides[0], sides[1]


def _check_target(to: str, out: Path) -> None:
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
