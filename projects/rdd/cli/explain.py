"""`rdd explain`: heat maps of where a model looks."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from rdd import zoo
from rdd.cli.predict import Imports
from rdd.console import console
from rdd.errors import UserError
from rdd.io.model_file import MAX_IMG_SIZE


def command(
    sources: Annotated[list[str], typer.Argument(metavar="PHOTO...", help="Photos, folders or wildcard patterns.")],
    show_dir: Annotated[
        Path, Option(metavar="DIR", help="The folder for the pictures. Each kind of map gets a subfolder.")
    ],
    model: Annotated[
        str, Option(metavar="MODEL", help="A model file, checkpoint, work folder or zoo name.")
    ] = zoo.DEFAULT_MODEL,
    method: Annotated[
        Literal["layercam", "gradcam", "hirescam", "attention"],
        Option(
            help="The kind of map. attention shows the weights of the SimAM and Coordinate Attention blocks. "
            "The others are class activation maps, and need the explain extra."
        ),
    ] = "layercam",
    layer: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="The part of the network to explain: backbone, neck, or a block such as backbone.stage3. "
            "Default: backbone.",
        ),
    ] = None,
    only: Annotated[
        str | None, Option("--class", metavar="NAME", help="Explain only this class. Default: all classes.")
    ] = None,
    score_thr: Annotated[
        float | None,
        Option(
            metavar="SCORE",
            min=0,
            max=1,
            help="Explain only boxes with at least this score. Default: the model's tuned threshold.",
        ),
    ] = None,
    img_size: Annotated[
        int | None,
        Option(
            metavar="PIXELS",
            min=64,
            max=MAX_IMG_SIZE,
            help="The long side of the network's input. Default: the model's own.",
        ),
    ] = None,
    imports: Imports = None,
) -> int:
    """Draw heat maps that show which parts of a photo a model uses."""
    if layer and method == "attention":
        raise UserError("--method attention draws every attention block: leave out --layer.")

    from rdd.inference.fusion import scores_of
    from rdd.inference.sources import is_video
    from rdd.io.drawing import draw_heat
    from rdd.io.gallery import PICTURE_SIDE, Gallery
    from rdd.io.images import UnreadableImage, read_image
    from rdd.predictor.job import Job
    from rdd.predictor.networks import load_source

    files = Job(sources, None, None, show_dir).files
    detector, info = load_source(model, imports or ())
    info = replace(
        info, img_size=img_size or info.img_size, score_thr=info.score_thr if score_thr is None else score_thr
    )

    from rdd.plugin.explain.explainer import Explainer

    explainer = Explainer(detector, info, method, layer or "backbone", only)
    galleries = {name: Gallery(show_dir / name, files) for name in explainer.names}
    status = 0
    for file in files:
        try:
            if is_video(file):
                raise UnreadableImage(f"{file} is a video: save the frames to explain as photos.")
            picture = read_image(file, max(PICTURE_SIDE, info.img_size))
        except UnreadableImage as error:
            console.print(f"skipped: {error}")
            status = 1
            continue
        found, maps = explainer(picture)
        for name, heat in maps.items():
            galleries[name].save(file, None, draw_heat(picture.pixels, heat), found)
        notes = [f"{name} {score:.2f}" for name, score in zip(found.names, scores_of(found), strict=True)]
        if method == "attention":
            notes += [f"{name} weighs {heat.min():.3f} to {heat.max():.3f}" for name, heat in maps.items()]
        print(f"{file}: {', '.join(notes) or 'nothing found'}")
    console.print(f"Wrote {', '.join(str(each.folder) for each in galleries.values())}")
    return status
