"""`rdd data`: get, check, split and convert datasets."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from rdd.classes import RDD_CLASSES
from rdd.console import console
from rdd.data.official import ARCHIVE_URL, FOLDERS
from rdd.errors import UserError

SIZES_SHOWN = 5
command = typer.Typer(help="Download, check, split, convert and generate datasets.", rich_markup_mode=None)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The dataset's folder.")]
Aliases = Annotated[
    list[str] | None,
    typer.Option(
        "--alias", metavar="NAME=CLASS", help="Read the label NAME as the class CLASS, as in hole=D40. May be repeated."
    ),
]


class Format(StrEnum):
    VOC = "voc"
    YOLO = "yolo"
    COCO = "coco"


def parse_aliases(pairs: list[str] | None) -> dict[str, str]:
    aliases = {}
    for pair in pairs or ():
        name, _, target = pair.rpartition("=")
        if not name or not target:
            raise UserError(f"--alias {pair} is not NAME=CLASS: write it like --alias hole=D40.")
        aliases[name] = target
    return aliases


def _classes(text: str) -> list[str] | None:
    return None if text == "all" else [name.strip() for name in text.split(",") if name.strip()]


@command.command()
def download(
    folders: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FOLDER]...", help=f"Any of {', '.join(FOLDERS)}. Default: all of them, 13.3 GB."),
    ] = None,
    out: Annotated[Path, typer.Option("--out", "--data", metavar="DIR", help="The folder to download into.")] = Path(
        "data/RDD2022"
    ),
    url: Annotated[str, typer.Option(metavar="URL", help="The address of the archive, or of a mirror.")] = ARCHIVE_URL,
) -> None:
    """Download RDD2022, or some of its folders. To resume a download, run the command again."""
    from rdd.data.download.archive import download

    for name in download(folders or (), out, url):
        print(f"Downloaded {out / name}")


@command.command()
def check(
    folder: Folder,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    classes: Annotated[
        str, typer.Option(metavar="A,B|all", help="The classes to count, separated by commas, or all.")
    ] = ",".join(RDD_CLASSES),
    aliases: Aliases = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="The folder for the charts and sample pictures. "
            "Default: work_dirs/data_check/NAME, after the dataset's name.",
        ),
    ] = None,
) -> None:
    """Count a dataset's images and boxes, list its problems and draw samples. Exits with 1 if there are problems."""
    from rdd.data.check import check_dataset
    from rdd.data.pictures import draw_dataset, picture_folder

    report = check_dataset(folder, _classes(classes), parse_aliases(aliases))
    dataset, problems = report.dataset, report.problems
    pictures = picture_folder(dataset.root, out)
    if as_json:
        print(json.dumps(report.as_json(), indent=2))
    else:
        print(dataset.summary(with_problems=False))
        for name, sizes in report.image_sizes.items():
            common = ", ".join(f"{size} ({count:,})" for size, count in list(sizes.items())[:SIZES_SHOWN])
            print(f"Image sizes in {name}: {common}{', and others' * (len(sizes) > SIZES_SHOWN)}")
        if shares := report.mask_shares.items():
            print("A mask's pixels: " + ", ".join(f"{share:.1%} {name.replace('_', ' ')}" for name, share in shares))
        for problem in problems:
            print(problem)
        kinds = ", ".join(f"{len(group):,} x {kind}" for kind, group in dataset.findings.by_kind().items())
        print(f"Problems: {kinds}" if problems else "No problems found.")
    if dataset.unknown_labels:
        console.print("To count and draw the labels with unknown names too, add --classes all or --alias NAME=CLASS.")

    if dataset.labelled:
        draw_dataset(dataset, pictures)
        console.print(f"Class counts, box shapes and a contact sheet are in {pictures}")
    raise typer.Exit(1 if problems else 0)


@command.command()
def split(
    folder: Folder,
    val_fraction: Annotated[
        float,
        typer.Option(
            metavar="SHARE", min=0, max=0.99, help="The share of each folder's images that is used for validation."
        ),
    ] = 0.3,
    seed: Annotated[int, typer.Option(metavar="N", help="The random seed of the split.")] = 0,
    run_length: Annotated[
        int,
        typer.Option(
            metavar="N",
            min=1,
            help="Keep each run of N consecutive frames on one side of the split. "
            "A frame's number is the last number in its file name.",
        ),
    ] = 1,
    near_copies: Annotated[bool, typer.Option(help="Keep images that look alike on one side of the split.")] = True,
    extend: Annotated[
        bool, typer.Option("--extend", help="Add new images to the existing lists. Listed images do not move.")
    ] = False,
) -> None:
    """Split a dataset into training and validation images, and write DIR/splits/train.txt and val.txt."""
    from rdd.data.dataset import load_dataset
    from rdd.data.splits.lists import write_split

    added = write_split(
        load_dataset(folder, classes=None, near_copies=False), val_fraction, seed, run_length, extend, near_copies
    )
    print(f"Listed {added['train']:,} training and {added['val']:,} validation images in {folder / 'splits'}")


@command.command()
def convert(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="DIR|PREDICTIONS", help="A dataset's folder, or a .jsonl or .csv file from `rdd predict`."
        ),
    ],
    to: Annotated[
        Format, typer.Option(case_sensitive=False, help="The label format to write: Pascal VOC, YOLO or COCO.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the images and their labels.")],
    classes: Annotated[
        str, typer.Option(metavar="A,B|all", help="The classes to keep, in order and separated by commas, or all.")
    ] = "all",
    aliases: Aliases = None,
    score_thr: Annotated[
        float,
        typer.Option(metavar="SCORE", min=0, max=1, help="For predictions: keep only boxes with at least this score."),
    ] = 0.0,
    images: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For predictions: the folder that holds the images, if they have moved."),
    ] = None,
    every: Annotated[
        float,
        typer.Option(
            metavar="SECONDS",
            min=0,
            help="For predictions on video: take one frame in this many seconds. 0 takes every frame.",
        ),
    ] = 1,
) -> None:
    """Copy a dataset into another format, or turn predictions into model-labelled data that you can correct."""
    from rdd.data.convert import MODEL_LABELLED, convert_dataset, convert_predictions
    from rdd.data.findings import LOST_IMAGES

    kind, skipped = "", []
    if source.suffix.lower() in (".jsonl", ".csv") and not source.is_dir():
        kind = f"{MODEL_LABELLED} "
        done = convert_predictions(source, to, out, score_thr, images, _classes(classes), parse_aliases(aliases), every)
    else:
        dataset, done = convert_dataset(source, to, out, _classes(classes), parse_aliases(aliases))
        console.print(dataset.summary(with_problems=False))
        for problem in dataset.findings.problems:
            console.print(str(problem))
        skipped = dataset.findings.of_kind(*LOST_IMAGES)
    for error in done.unreadable:
        console.print(f"Left out: {error}")
    if done.encoded_again:
        console.print(f"{done.encoded_again:,} rotated or HEIC photos were saved upright, without their metadata.")
    if done.renamed:
        console.print(f"{done.renamed:,} images had the same name as another, so a number was added to their names.")
    print(f"Wrote {done.images:,} images and {done.boxes:,} {kind}boxes to {out}")
    raise typer.Exit(1 if skipped or done.unreadable else 0)


@command.command()
def sample(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write the dataset into.")],
    images: Annotated[int, typer.Option(metavar="N", min=1, help="The number of images to generate.")] = 240,
    size: Annotated[
        int, typer.Option(metavar="PIXELS", min=64, max=4096, help="The width and height of each image.")
    ] = 256,
    seed: Annotated[int, typer.Option(metavar="N", min=0, help="The random seed of the images.")] = 0,
) -> None:
    """Generate a small synthetic dataset in the layout of RDD2022."""
    from rdd.data.sample import write_sample

    write_sample(folder, images, size, seed)
    print(f"Wrote {images:,} synthetic images with labels to {folder}")
