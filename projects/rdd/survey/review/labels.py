"""The reviewed frames as a dataset, for a labelling tool and for `rdd train`."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

import numpy as np

from rdd.data.convert import MODEL_LABELLED
from rdd.data.export import Exported, export
from rdd.data.layouts.labels import ImageToWrite
from rdd.detections import Detections
from rdd.errors import UserError
from rdd.inference.sources import SUFFIXES
from rdd.io.atomic import write_text
from rdd.io.frames import save_frames
from rdd.io.images import find_files, read_header
from rdd.survey.report.files import csv_text
from rdd.survey.roads.findings import REJECTED, Drive, Find
from rdd.survey.roads.merging import Damage, Spot

ORIGIN = f"{MODEL_LABELLED}; boxes.csv says which boxes were reviewed"
BOX_COLUMNS = ("image", "id", "class", "x1", "y1", "x2", "y2", "origin")
Frame = tuple[Drive, str, float | None]


def write_labels(damages: Sequence[Damage], classes: Sequence[str], footage: Path, out: Path) -> tuple[Exported, int]:
    """Writes Pascal VOC. Also returns how many reviewed frames are in files that `footage` lacks."""
    spots = [(spot, damage) for damage in damages for spot in damage.spots]
    damage_of = {(spot.drive, spot.find.number): damage for spot, damage in spots}
    frames: dict[Frame, list[Spot]] = defaultdict(list)
    for spot in (damage.best for damage in damages if _is_reviewed(damage)):
        frames[spot.drive, spot.find.source, spot.find.video_time].append(spot)
    if not frames:
        raise UserError("No defect has been reviewed, so --labels has nothing to write: confirm or reject some first.")
    # Whatever else is boxed in a frame must be labelled too, or training would take it for sound road.
    boxes: dict[Frame, dict[Damage, Sequence[float]]] = defaultdict(dict)
    for spot, damage in spots:
        if (frame := (spot.drive, spot.find.source, spot.find.video_time)) in frames:
            boxes[frame][damage] = spot.find.box
            for number, *box in spot.find.beside:
                if other := damage_of.get((spot.drive, int(number))):
                    boxes[frame].setdefault(other, box)

    files = _find_files(footage, ((drive, each[0].find) for (drive, _, _), each in frames.items()))
    items, rows = [], []
    with TemporaryDirectory() as scratch:
        for index, ((drive, source), file) in enumerate(files.items(), 1):
            times = [time for each, name, time in frames if (each, name) == (drive, source)]
            videos = [time for time in times if time is not None]
            pictures = save_frames(file, videos, Path(scratch, str(index))) if videos else {}
            for time in times:
                picture = file if time is None else pictures[time]
                name, header = f"{index}_{picture.name}", read_header(picture)
                kept = {damage: box for damage, box in boxes[drive, source, time].items() if damage.status != REJECTED}
                pixels = (np.reshape(list(kept.values()), (-1, 4)) * ([header.width, header.height] * 2)).round(1)
                labels = np.array([classes.index(damage.name) for damage in kept], int)
                found = Detections(pixels, labels, None, tuple(classes), name, header.width, header.height)
                items.append(ImageToWrite(picture, PurePosixPath(name), "", found))
                for damage, box in zip(kept, pixels.tolist(), strict=True):
                    origin = f"{MODEL_LABELLED}, reviewed" if _is_reviewed(damage) else MODEL_LABELLED
                    rows.append(dict(zip(BOX_COLUMNS, (name, damage.number, damage.name, *box, origin), strict=True)))
        if not items:
            raise UserError(
                f"--footage {footage} holds no reviewed file, such as {next(iter(frames))[1]}: check the path."
            )
        done = export(items, classes, "voc", out, ORIGIN)
    write_text(out / "boxes.csv", csv_text(BOX_COLUMNS, rows))
    return done, len(frames) - len(items)


def _is_reviewed(damage: Damage) -> bool:
    return bool(damage.status or damage.corrected_class)


def _find_files(footage: Path, finds: Iterable[tuple[Drive, Find]]) -> dict[tuple[Drive, str], Path]:
    """Cameras use the same names day after day, so the size has to agree too, where the survey stored it."""
    by_name = defaultdict(list)
    for path in find_files(footage, SUFFIXES) if footage.is_dir() else filter(Path.is_file, [footage]):
        by_name[path.name].append(path)
    files = {}
    for drive, find in finds:
        size, parts = drive.file_sizes.get(find.source), PurePosixPath(find.source).parts
        fitting = [path for path in by_name[parts[-1]] if size in (None, path.stat().st_size)]
        fitting = [path for path in fitting if path.parts[-len(parts) :] == parts] or fitting
        if size is None and len(fitting) > 1:
            raise UserError(f"--footage {footage} holds several files named {find.source}: name this survey's folder.")
        if fitting:
            files[drive, find.source] = fitting[0]
    return files
