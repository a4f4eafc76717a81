"""`rdd calibrate`: let a model file run in 8 bits."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rdd import zoo
from rdd.cli.predict import Imports
from rdd.errors import UserError


def command(
    model: Annotated[
        Path,
        Argument(
            metavar="MODEL",
            help="A model file or a work folder. The calibration is added to the file; its weights do not change.",
        ),
    ],
    data: Annotated[
        Path,
        Option(
            metavar="DIR",
            help="A labelled dataset. "
            "Its training images calibrate the model, and its validation images check the result.",
        ),
    ],
    imports: Imports = None,
) -> None:
    """Add an int8 calibration to a model file. The model then runs faster on a CPU."""
    path = zoo.find_weights(model)
    if not model.exists() or path.suffix.lower() != ".safetensors":
        raise UserError(f"{model} is not a model file of yours: give a .safetensors file, such as best.safetensors.")

    from rdd.data.dataset import load_dataset
    from rdd.io.model_file import read_model_info
    from rdd.predictor.components import import_components

    info = read_model_info(path)
    dataset = load_dataset(data, info.classes, near_copies=info.near_copies)
    photos, truths = [image.path for image in dataset.images("train")], [image.truth for image in dataset.images("val")]
    if not photos or not any(map(len, truths)):
        raise UserError(f"{data} needs training images, and validation images with boxes: run `rdd data check` on it.")
    import_components(imports)
    from rdd.plugin.export.int8 import calibrate

    print(calibrate(path, photos, truths))
