"""`rdd import`: turn an Ultralytics checkpoint into a model file."""

from pathlib import Path
from typing import Annotated

import typer

from rdd.errors import UserError


def command(
    source: Annotated[
        Path, typer.Argument(metavar="FILE.pt", help="The checkpoint of a YOLOv8, YOLOv9c or YOLOv10l detector.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE.safetensors", help="The new model file to write.")],
) -> None:
    """Convert an Ultralytics checkpoint into a model file. No code in the checkpoint is run."""
    if out.suffix != ".safetensors":
        raise UserError(f"--out {out} is not a model file's name: end it in .safetensors.")
    if out.exists():
        raise UserError(f"{out} already exists, and nothing is overwritten: remove it, or choose another --out.")

    from rdd.plugin.weights.ultralytics_import import import_ultralytics

    info = import_ultralytics(source, out)
    print(f"Wrote {out}: {', '.join(info.classes)} at {info.img_size} px")
