"""Prediction files in JSON Lines: a line per image."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.atomic import atomic_path


def to_json_line(detections: Detections) -> str:
    scores = (
        [None] * len(detections) if detections.scores is None else detections.scores.astype(float).round(6).tolist()
    )
    boxes = detections.boxes.astype(float).round(3).tolist()
    found = [
        {"label": name, "score": score, "box": box}
        for name, score, box in zip(detections.names, scores, boxes, strict=True)
    ]
    line = {"image": detections.image, "width": detections.width, "height": detections.height, "detections": found}
    return json.dumps(line) + "\n"


def write_jsonl(path: str | Path, predictions: Iterable[Detections]) -> None:
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8") as file:
        file.writelines(map(to_json_line, predictions))


def read_predictions(path: str | Path) -> list[Detections]:
    predictions = []
    for number, line in enumerate(Path(path).read_text(encoding="utf-8-sig").splitlines(), 1):
        try:
            if line.strip():
                predictions.append(_from_json(json.loads(line)))
        except (ValueError, KeyError, TypeError) as error:
            raise UserError(f"{path}, line {number}, is not a prediction ({error}): mend or remove it.") from error
    return predictions


def _from_json(line: dict[str, Any]) -> Detections:
    found = line["detections"]
    classes = tuple(dict.fromkeys(each["label"] for each in found))
    boxes = np.array([each["box"] for each in found], dtype=float).reshape(len(found), 4)
    labels = np.array([classes.index(each["label"]) for each in found], dtype=int)
    scores = np.array([each["score"] for each in found], dtype=float)
    return Detections(boxes, labels, scores, classes, line["image"], line["width"], line["height"])
