"""Converting a dataset, or a file of predictions, to another label format."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import numpy as np

from rdd.classes import RDD_CLASSES, canonical_name
from rdd.data import official
from rdd.data.class_map import ClassMap, classes_among
from rdd.data.contents import Dataset
from rdd.data.dataset import load_dataset
from rdd.data.export import Exported, export, require_new_place
from rdd.data.files.tree import path_parts
from rdd.data.layouts.labels import ImageToWrite
from rdd.detections import Detections, box_area
from rdd.errors import UserError
from rdd.io.frames import SLACK_SECONDS, save_frames
from rdd.io.images import IMAGE_SUFFIXES, find_files, read_header
from rdd.io.paths import below_common_folder
from rdd.io.predictions import read_predictions
from rdd.io.video import TIME_MARK, VIDEO_SUFFIXES

MODEL_LABELLED = "model-labelled"
FRAME_NAME = re.compile(rf"(.+){re.escape(TIME_MARK)}(\d+\.\d+)")


def convert_dataset(
    root: str | Path,
    to: str,
    out: str | Path,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
) -> tuple[Dataset, Exported]:
    """Keeps the folders and the split, and every class unless `classes` chooses some."""
    out = Path(out)
    require_new_place(out, to)
    dataset = load_dataset(root, classes, aliases=aliases)
    if out.resolve().is_relative_to(dataset.root.resolve()):
        raise UserError(
            f"--out {out} is inside {dataset.root}, which would then hold each image twice: choose a folder outside it."
        )
    if alone := [image for image in dataset.labelled if not image.has_box_labels]:
        raise UserError(
            f"{len(alone):,} images, such as {alone[0].path}, have only a mask, and the {to} format would mark them "
            "as undamaged: move them into a dataset of their own."
        )
    items = []
    for image in dataset.labelled:
        folder = "" if official.folder_in_name(image.path.stem) == image.folder else image.folder
        split = image.splits[0] if image.splits else "unlisted"
        items.append(ImageToWrite(image.path, PurePosixPath(folder, image.path.name), split, image.truth, image.mask))
    return dataset, export(items, dataset.classes, to, out)


def convert_predictions(
    file: str | Path,
    to: str,
    out: str | Path,
    score_thr: float = 0.0,
    images: str | Path | None = None,
    classes: Sequence[str] | None = None,
    aliases: Mapping[str, str] | None = None,
    every: float = 1,
) -> Exported:
    """Turns predictions into labels that can be corrected in a labelling tool.

    `images` is where to look for pictures that have moved. A video gives one frame in `every` seconds.
    """
    file, out = Path(file), Path(out)
    require_new_place(out, to)
    predictions = read_predictions(file)
    if not predictions:
        raise UserError(f"{file} holds no predictions: write it with `rdd predict --out`.")
    names = {canonical_name(name, aliases) for prediction in predictions for name in prediction.names}
    if names & set(RDD_CLASSES):  # whoever corrects the labels needs the classes that were missed, too
        names.update(RDD_CLASSES)
    class_map = ClassMap(classes or classes_among(names), aliases)
    by_name = defaultdict(list)
    for path in find_files(images, IMAGE_SUFFIXES | VIDEO_SUFFIXES) if images else ():
        by_name[path.name].append(path)

    with TemporaryDirectory() as scratch:
        pictures = _pictures(predictions, file, by_name, Path(scratch), every)
        items = [
            ImageToWrite(source, name, "", _as_labels(prediction, source, score_thr, class_map))
            for prediction, source, name in pictures
        ]
        return export(items, class_map.classes, to, out, MODEL_LABELLED)


def _pictures(
    predictions: Sequence[Detections], file: Path, by_name: Mapping[str, list[Path]], scratch: Path, every: float
) -> Iterator[tuple[Detections, Path, PurePosixPath]]:
    """Each prediction with its image file and its name in the dataset. Video frames are saved to `scratch`."""
    photos: list[tuple[Path, Detections]] = []
    videos: dict[str, dict[float, Detections]] = defaultdict(dict)
    for prediction in predictions:
        if frame := FRAME_NAME.fullmatch(prediction.image):
            videos[frame[1]][float(frame[2])] = prediction
        else:
            photos.append((_locate(prediction.image, file, by_name), prediction))
    paths = {name: _locate(name, file, by_name) for name in videos}
    files = [*paths.values(), *(path for path, _ in photos)]
    below = {path: PurePosixPath(*name.parts) for path, name in zip(files, below_common_folder(files), strict=True)}
    for path, prediction in photos:
        yield prediction, path, below[path]
    for index, (name, frames) in enumerate(videos.items()):
        # The first frame of each interval: neighbouring frames teach little, and each has to be corrected.
        times = {(time + SLACK_SECONDS) // every if every else time: time for time in sorted(frames, reverse=True)}
        for time, path in save_frames(paths[name], times.values(), scratch / str(index)).items():
            yield frames[time], path, below[paths[name]].with_name(path.name)


def _locate(image: str, file: Path, by_name: Mapping[str, list[Path]]) -> Path:
    parts = path_parts(image)
    moved = by_name.get(parts[-1], [])
    if len(moved) > 1:
        moved = [path for path in moved if list(path.parts[-2:]) == parts[-2:]]
    for path in (*(moved if len(moved) == 1 else ()), Path(image), file.parent / image):
        if path.is_file():
            return Path(os.path.abspath(path))
    raise UserError(f"{file} names {image}, which was not found: give the folder that holds it with --images.")


def _as_labels(prediction: Detections, source: Path, score_thr: float, class_map: ClassMap) -> Detections:
    header = read_header(source)
    size = (header.width, header.height)
    if prediction.width and (prediction.width, prediction.height) != size:
        raise UserError(
            f"{source} is {size[0]} x {size[1]} px, but its predictions are for {prediction.width} x "
            f"{prediction.height}: give the right folder with --images, or predict again."
        )
    sure = prediction if prediction.scores is None else prediction[prediction.scores >= score_thr]
    labels = np.array([-1 if (label := class_map.label(name)) is None else label for name in sure.names], int)
    boxes = sure.boxes.reshape(-1, 4).clip(0, size * 2)
    found = replace(sure, boxes=boxes, labels=labels, classes=class_map.classes, width=size[0], height=size[1])
    return found[(labels >= 0) & (box_area(boxes) > 0)]
