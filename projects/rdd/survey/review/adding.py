"""Adds a defect that the detector missed, by a box on a street picture."""

import time
from collections.abc import Sequence
from pathlib import Path

from rdd.classes import DESCRIPTIONS, class_key
from rdd.errors import UserError
from rdd.io.images import read_image
from rdd.survey.analysis.analysing import analyse
from rdd.survey.analysis.layout import Layout
from rdd.survey.analysis.numbering import number_defects
from rdd.survey.folder import read_survey, writing_to
from rdd.survey.publish import publish
from rdd.survey.records import Correction, Field, Observation, Status, fingerprint, place_of
from rdd.survey.scan.pictures import crop, window_around, write_jpeg


def add_defect(folder: Path, street_picture: str, box: Sequence[float], class_name: str) -> int:
    """Adds a confirmed defect, and returns its number. `box` is in shares of the picture. To undo it, reject it."""
    if len(box) != 4 or not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise UserError("The box has no size, or lies outside the picture: draw it again.")
    with writing_to(folder):
        survey = read_survey(folder)
        found = [(run, each) for run in survey.runs for each in run.street_pictures if each.picture == street_picture]
        if not found:
            raise UserError(f"{street_picture} is not a street picture of {folder}: choose one of its own.")
        run, shown = found[0]
        known = {class_key(name): name for name in (*DESCRIPTIONS, *(n for r in survey.runs for n in r.classes))}
        if not (name := known.get(class_key(class_name))):
            raise UserError(f"{class_name[:40]!r} is not a class of this survey: choose from {', '.join(run.classes)}.")

        seen = Observation(0, name, 1.0, **place_of(shown), box=tuple(round(edge, 5) for edge in box), added=True)
        seen.id = fingerprint([street_picture, seen.box, name])
        seen.frame, seen.picture = street_picture, seen.own_picture
        if all(each.id != seen.id for each in run.observations):
            pixels = read_image(folder / street_picture).pixels
            window, seen.picture_box = window_around(seen.box, pixels.shape[1::-1])
            write_jpeg(folder / seen.picture, crop(pixels, window))
            run.observations.append(seen)
        now = time.time()
        survey.corrections.append(Correction(now, Status.CONFIRMED, fingerprint([now, seen.id]), Field.STATUS, seen.id))
        layout = Layout(survey)
        number_defects(survey, layout)
        publish(folder, analyse(survey, layout))
    return next(number for number, ids in survey.numbered().items() if seen.id in ids)
