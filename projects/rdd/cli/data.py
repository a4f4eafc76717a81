"""`rdd data`: get, check, split and convert datasets."""

from pathlib import Path
from typing import Annotated

import typer

command = typer.Typer(help="Download, check, split and convert datasets.", rich_markup_mode=None)
command.callback()(lambda: None)


@command.command()
def sample(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    images: Annotated[int, typer.Option(min=1, help="How many images to draw.")] = 240,
    size: Annotated[int, typer.Option(min=64, help="Their side, in pixels.")] = 256,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Generate a small synthetic dataset in the layout of RDD2022."""
    from rdd.data.sample import write_sample

    write_sample(folder, images, size, seed)
    print(f"Wrote {images} synthetic images with labels to {folder}")
