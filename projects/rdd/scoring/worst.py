"""A page of the images that the predictions and the labels disagree on most. Often it is the label that is wrong."""

from base64 import b64encode
from collections import Counter
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

import cv2
import numpy as np

from rdd.detections import Detections
from rdd.io.drawing import class_colour, draw_detections
from rdd.io.images import UnreadableImage, read_image
from rdd.io.predictions import open_output
from rdd.scoring.diagnosis import Diagnosis
from rdd.scoring.mistakes import BACKGROUND, BOTH, CLASS, KINDS, MISSED, RIGHT

SHOWN = 20  # in each part
PICTURE_SIDE = 640
NAMES = list(KINDS)
# Places in the palette of the classes: green, red and yellow.
COLOURS = {RIGHT: 2, MISSED: 3, BACKGROUND: 3}
NEARLY = 1
STYLE = (
    "body{font:16px system-ui,sans-serif;max-width:1290px;margin:auto;padding:1em}figure{margin:2em 0}"
    "figcaption{overflow-wrap:anywhere;margin-bottom:.3em}img{width:49.5%;vertical-align:top}"
    "mark{padding:0 .3em}"
)


@dataclass(frozen=True)
class Case:
    """One image, with its predictions at or above the threshold. A label has the kind of its box, or MISSED."""

    truth: Detections
    truth_kinds: np.ndarray
    predicted: Detections
    kinds: np.ndarray
    scores: np.ndarray
    unseen: int  # labels without a box at any score

    def errors(self) -> Counter[str]:
        kinds = [*self.truth_kinds[self.truth_kinds == MISSED], *self.kinds[self.kinds != RIGHT]]
        return Counter(NAMES[kind] for kind in sorted(kinds))

    def doubt(self) -> float:
        """The highest score of a box that suggests a missing label, or a label of the wrong class."""
        return float(self.scores[np.isin(self.kinds, (BACKGROUND, CLASS, BOTH))].max(initial=0))


def cases(diagnosis: Diagnosis) -> list[Case]:
    mistakes, matches = diagnosis.mistakes, diagnosis.report.matches
    kept = matches.scores >= diagnosis.score_thr
    truth_kinds, unseen = np.full(len(matches.truth_labels), MISSED), mistakes.missed(np.ones_like(kept))
    for finds in (mistakes.targets >= 0, mistakes.kinds == RIGHT):
        truth_kinds[mistakes.targets[kept & finds]] = mistakes.kinds[kept & finds]
    result = []
    images = zip(*matches.by_image(len(diagnosis.truths)), diagnosis.predictions, diagnosis.truths, strict=True)
    for rows, first, predicted, truth in images:
        labels, shown = slice(first, first + len(truth)), rows[kept[rows]]
        boxes = replace(predicted[kept[rows]], width=truth.width, height=truth.height)
        kinds, scores = mistakes.kinds[shown], matches.scores[shown]
        result.append(Case(truth, truth_kinds[labels], boxes, kinds, scores, int(unseen[labels].sum())))
    return result


def worst(all_cases: list[Case]) -> dict[str, list[Case]]:
    """The sections of the page. An image appears only in the first that it qualifies for."""
    measures = {
        "High-scoring boxes without a label: the label may be missing, or of the wrong class": Case.doubt,
        "Labels with no box near them at any score: they may be wrong, or very hard": lambda case: case.unseen,
        "The most errors": lambda case: case.errors().total(),
    }
    parts, left = {}, all_cases
    for title, measure in measures.items():
        parts[title] = sorted(filter(measure, left), key=measure, reverse=True)[:SHOWN]
        left = [case for case in left if not any(case is each for each in parts[title])]
    return {title: part for title, part in parts.items() if part}


def write_gallery(diagnosis: Diagnosis, path: Path) -> None:
    parts = worst(cases(diagnosis))
    meanings = {RIGHT: "right", CLASS: "nearly right", MISSED: "missed, or on nothing"}
    legend = " ".join(
        f'<mark style="background:rgb{class_colour(COLOURS.get(kind, NEARLY))}">{text}</mark>'
        for kind, text in meanings.items()
    )
    lines = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>The worst images</title><style>{STYLE}</style>',
        "<h1>The worst images</h1>",
        f"<p>Labels are on the left, and predictions from score {diagnosis.score_thr:.3f} on the right. {legend}</p>",
        "<ul>" + "".join(f"<li><b>{name}</b>: {meaning}</li>" for name, meaning in KINDS.items()) + "</ul>",
    ]
    for title, part in parts.items():
        lines += [f"<h2>{title}</h2>", *map(_figure, part)]
    with open_output(path) as file:
        file.write("\n".join(lines if parts else [*lines, "<p>No image has an error.</p>"]) + "\n")


def _figure(case: Case) -> str:
    errors = ", ".join(f"{name} {count}" for name, count in case.errors().items())
    caption = f"<figcaption><code>{escape(case.truth.image)}</code>: {errors}</figcaption>"
    try:
        pixels = read_image(case.truth.image, PICTURE_SIDE).pixels
    except UnreadableImage as error:
        return f"<figure>{caption}{escape(str(error))}</figure>"
    scale = PICTURE_SIDE / max(pixels.shape[:2])
    size = [max(1, round(side * scale)) for side in pixels.shape[1::-1]]
    pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    sides = {"Labels": (case.truth, case.truth_kinds), "Predictions": (case.predicted, case.kinds)}
    pictures = (f'<img alt="{name}" src="{_drawn(pixels, *boxes)}">' for name, boxes in sides.items())
    return f"<figure>{caption}{' '.join(pictures)}</figure>"


def _drawn(pixels: np.ndarray, boxes: Detections, kinds: np.ndarray) -> str:
    """A data URL of the picture, with each box drawn in the colour of its kind."""
    for row in np.argsort(kinds != RIGHT, kind="stable"):  # errors go on top
        kind, colour = kinds[row], COLOURS.get(kinds[row], NEARLY)
        is_named = kind == MISSED or (kind != RIGHT and boxes.scores is not None)
        caption = f"{boxes.names[row]} {NAMES[kind]}" if is_named else boxes.names[row]
        pixels = draw_detections(
            pixels, replace(boxes[row], labels=np.array([colour]), classes=(caption,) * (colour + 1))
        )
    return (
        "data:image/jpeg;base64," + b64encode(cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]).decode()
    )
