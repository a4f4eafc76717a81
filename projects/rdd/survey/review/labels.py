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
from rdd.io.atomic import write_text
from rdd.io.frames import save_frames
from rdd.io.images import read_header
from rdd.survey.analysis.defects import Defect
from rdd.survey.analysis.pairing import LocatedObservation
from rdd.survey.exports.files import csv_text
from rdd.survey.footage.finding import footage_in, source_id
from rdd.survey.records import Status, SurveyRun

ORIGIN = f"{MODEL_LABELLED}; boxes.csv says which boxes were reviewed"
BOX_COLUMNS = ("image", "id", "class", "x1", "y1", "x2", "y2", "origin")
Frame = tuple[SurveyRun, str, float | None]


def write_labels(defects: Sequence[Defect], classes: Sequence[str], footage: Path, out: Path) -> tuple[Exported, int]:
    """Writes Pascal VOC. Also returns how many reviewed frames are in files that `footage` lacks."""
    spots = [(spot, defect) for defect in defects for spot in defect.observations]
    defect_of = {(spot.run, spot.observation.serial): defect for spot, defect in spots}
    frames: dict[Frame, list[LocatedObservation]] = defaultdict(list)
    for spot in (defect.best for defect in defects if _is_reviewed(defect)):
        frames[spot.run, spot.observation.source, spot.observation.video_time].append(spot)
    if not frames:
        raise UserError("No defect has been reviewed, so --labels has nothing to write: confirm or reject some first.")
    # Every other defect in a frame must be labelled too, or training would learn it as undamaged road.
    boxes: dict[Frame, dict[Defect, Sequence[float]]] = defaultdict(dict)
    for spot, defect in spots:
        if (frame := (spot.run, spot.observation.source, spot.observation.video_time)) in frames:
            boxes[frame][defect] = spot.observation.box
            for number, *box in spot.observation.beside:
                if other := defect_of.get((spot.run, int(number))):
                    boxes[frame].setdefault(other, box)

    files = _find_files(footage, ((run, source) for run, source, _ in frames))
    items, rows = [], []
    with TemporaryDirectory() as scratch:
        for index, ((run, source), file) in enumerate(files.items(), 1):
            times = [time for each, name, time in frames if (each, name) == (run, source)]
            videos = [time for time in times if time is not None]
            pictures = save_frames(file, videos, Path(scratch, str(index))) if videos else {}
            for time in times:
                picture = file if time is None else pictures[time]
                name, header = f"{index}_{picture.name}", read_header(picture)
                kept = {
                    defect: box
                    for defect, box in boxes[run, source, time].items()
                    if defect.status is not Status.REJECTED
                }
                pixels = (np.reshape(list(kept.values()), (-1, 4)) * ([header.width, header.height] * 2)).round(1)
                labels = np.array([classes.index(defect.name) for defect in kept], int)
                found = Detections(pixels, labels, None, tuple(classes), name, header.width, header.height)
                items.append(ImageToWrite(picture, PurePosixPath(name), "", found))
                for defect, box in zip(kept, pixels.tolist(), strict=True):
                    origin = f"{MODEL_LABELLED}, reviewed" if _is_reviewed(defect) else MODEL_LABELLED
                    rows.append(dict(zip(BOX_COLUMNS, (name, defect.number, defect.name, *box, origin), strict=True)))
        if not items:
            raise UserError(
                f"--footage {footage} holds no reviewed file, such as {next(iter(frames))[1]}: check the path."
            )
        done = export(items, classes, "voc", out, ORIGIN)
    write_text(out / "boxes.csv", csv_text(BOX_COLUMNS, rows))
    return done, len(frames) - len(items)


def _is_reviewed(defect: Defect) -> bool:
    return defect.status is not Status.OPEN or bool(defect.corrected_class)


def _find_files(footage: Path, wanted: Iterable[tuple[SurveyRun, str]]) -> dict[tuple[SurveyRun, str], Path]:
    """Finds the sources' files by content, under any name. An imported source is found by its name and size."""
    paths = footage_in(footage) if footage.exists() else []
    sizes = {path: path.stat().st_size for path in paths}
    files = {}
    for run, name in dict.fromkeys(wanted):
        source, parts = next(each for each in run.sources if each.name == name), PurePosixPath(name).parts
        fitting = [path for path in paths if source.size in (None, sizes[path])]
        fitting = [path for path in fitting if (source_id(path) == source.id if source.id else path.name == parts[-1])]
        fitting = [path for path in fitting if path.parts[-len(parts) :] == parts] or fitting
        if not source.id and len(fitting) > 1:
            raise UserError(f"--footage {footage} holds several files named {name}: name this survey's folder.")
        if fitting:
            files[run, name] = fitting[0]
    return files
