"""Prediction files: JSON Lines with a line per image, and a CSV table with a row per box."""

import csv
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.atomic import atomic_path
from rdd.io.spreadsheet import as_text, from_text
from rdd.io.submission import from_submission_row

COLUMNS = ("image", "width", "height", "label", "score", "x1", "y1", "x2", "y2")


def to_record(detections: Detections) -> dict[str, Any]:
    """A line of a `.jsonl` file."""
    count = len(detections)
    scores = [None] * count if detections.scores is None else detections.scores.astype(float).round(6).tolist()
    boxes = detections.boxes.astype(float).round(3).tolist()
    found = [
        {"label": name, "score": score, "box": box}
        for name, score, box in zip(detections.names, scores, boxes, strict=True)
    ]
    return {"image": detections.image, "width": detections.width, "height": detections.height, "detections": found}


@contextmanager
def open_output(path: str | Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """A text file that replaces `path` once it is whole. File names that are not valid text get escapes."""
    with (
        atomic_path(path) as partial,
        partial.open("w", encoding=encoding, errors="backslashreplace", newline="") as file,
    ):
        yield file


def write_lines(file: TextIO, predictions: Iterable[Detections]) -> None:
    for detections in predictions:
        file.write(json.dumps(to_record(detections)) + "\n")


def write_jsonl(path: str | Path, predictions: Iterable[Detections]) -> None:
    with open_output(path) as file:
        write_lines(file, predictions)


def write_table(file: TextIO, predictions: Iterable[Detections]) -> None:
    """An image without damage gets one row, whose label, score and box are empty."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS)
    for record in map(to_record, predictions):
        image = [as_text(record["image"]), record["width"], record["height"]]
        boxes = [[as_text(each["label"]), each["score"], *each["box"]] for each in record["detections"]]
        writer.writerows([*image, *box] for box in boxes or [[""] * (len(COLUMNS) - len(image))])


def read_predictions(path: str | Path) -> list[Detections]:
    """Reads JSON Lines, a table or a submission file. The last has neither scores nor image sizes."""
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").split("\n")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text: name a prediction file, or save it as UTF-8.") from error
    first = next((line.strip() for line in lines if line.strip()), None)
    if first is None:
        raise UserError(f"{path} is empty: run `rdd predict` again.")
    if first.startswith("{"):
        return _read_lines(path, lines)
    reader = csv.reader(line + "\n" for line in lines)
    rows = (row for row in reader if any(cell.strip() for cell in row))
    try:
        top = next(rows, [])
        header = [cell.strip().lower() for cell in top]
        if "image" in header:
            return _read_table(header, rows)
        return [_checked(from_submission_row(top)), *(_checked(from_submission_row(row)) for row in rows)]
    except (ValueError, csv.Error) as error:
        raise _bad_line(path, reader.line_num, error) from error


def _read_lines(path: str | Path, lines: list[str]) -> list[Detections]:
    predictions = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                predictions.append(_from_record(json.loads(line)))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise _bad_line(path, number, error) from error
    return predictions


def _read_table(header: list[str], rows: Iterable[list[str]]) -> list[Detections]:
    if lacking := [column for column in COLUMNS if column not in header]:
        raise ValueError(f"the header lacks {', '.join(lacking)}")
    records: dict[str, dict[str, Any]] = {}  # by image, since a spreadsheet may have sorted the rows
    for row in rows:
        cells = dict(zip(header, row, strict=False))
        image, width, height, label, *numbers = (cells.get(column, "").strip() for column in COLUMNS)
        empty = {"image": from_text(image), "width": float(width), "height": float(height), "detections": []}
        record = records.setdefault(image, empty)
        if label or any(numbers):
            score, *box = map(float, numbers)
            found = {"label": from_text(label), "score": score, "box": box}
            _from_record(empty | {"detections": [found]})  # here, so that an error names this row
            record["detections"].append(found)
    return list(map(_from_record, records.values()))


def _from_record(record: dict[str, Any]) -> Detections:
    found = record["detections"]
    names = [str(each["label"]) for each in found]
    classes = tuple(dict.fromkeys(names))
    boxes = np.array([each["box"] for each in found], dtype=float).reshape(len(found), 4)
    labels = np.array([classes.index(name) for name in names], dtype=int)
    scores = [each.get("score") for each in found]
    scored = None if found and set(scores) == {None} else np.array(scores, dtype=float)
    size = int(record.get("width", 0)), int(record.get("height", 0))
    return _checked(Detections(boxes, labels, scored, classes, str(record["image"]), *size))


def _checked(found: Detections) -> Detections:
    if not np.isfinite(found.boxes).all() or (found.boxes[:, 2:] < found.boxes[:, :2]).any():
        raise ValueError("a box must be x1, y1, x2, y2, with the smaller numbers first")
    if found.scores is not None and not ((found.scores >= 0) & (found.scores <= 1)).all():
        raise ValueError("scores must be from 0 to 1")
    return found


def _bad_line(path: str | Path, number: int, error: Exception) -> UserError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return UserError(
        f"{path}, line {number}, is not a prediction ({cause}): give it the form that `rdd predict` writes."
    )
