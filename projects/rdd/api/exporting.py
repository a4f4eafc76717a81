"""`rdd.export`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rdd.api.options import PathLike, listed
from rdd.api.runs import model_path
from rdd.choices import ExportFormat
from rdd.console import console
from rdd.errors import UserError, check_choices

LOW_AGREEMENT = 0.9


@dataclass(frozen=True, repr=False)
class ExportResult:
    """A finished export. You can pass it wherever a path is expected.

    `agreement` is set for an int8 export: it is the export's mAP50, with the source model's detections as labels.
    """

    path: Path
    box_error: float | None = None  # its boxes differ from the model's by at most this many pixels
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
    to: ExportFormat,
    out: PathLike,
    static: str | tuple[int, int] | None = None,
    nms: bool = False,
    surface: bool = False,
    int8: bool = False,
    data: PathLike | None = None,
    imports: Sequence[PathLike] | None = None,
) -> ExportResult:
    """Exports a model to ONNX, OpenVINO or TorchScript, so that it runs without this package.

    The keywords are the options of `rdd export`. `static` is the input's (height, width) in pixels.
    """
    check_choices(to=(to, ExportFormat))
    if int8 != (data is not None) or (int8 and to != "openvino"):
        raise UserError("--int8 and --data go together, and need OpenVINO: use --to openvino --int8 --data DIR.")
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
        console.print("Its agreement is low: before you use the export, compare it with the model in `rdd score`.")
    return ExportResult(out, agreement=agreement)


def _shape(static: str | tuple[int, int]) -> tuple[int, int]:
    from rdd.inference.letterbox import STRIDE
    from rdd.io.model_file import MAX_IMG_SIZE

    text = static if isinstance(static, str) else "x".join(map(str, static))
    sides = list(map(int, match.groups())) if (match := re.fullmatch(r"(\d{1,5})[xX](\d{1,5})", text)) else [0]
    if any(side % STRIDE or not 0 < side <= MAX_IMG_SIZE for side in sides):
        raise UserError(f"--static {text} is not an input shape: give HEIGHTxWIDTH in multiples of 32, as in 288x512.")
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
