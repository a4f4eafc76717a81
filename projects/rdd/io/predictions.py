"""Prediction files: JSON Lines with a line per image, and a CSV table with a row per box."""

import csv
import json
import re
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
_HEADER = re.compile(r"(?i)^(?=.*\bimage\b).*\bx1\b")
SMALLEST_EXTENT = 2  # pixels; if all of a file's coordinates are below this, they are fractions


def to_record(detections: Detections) -> dict[str, Any]:
    """A line of a `.jsonl` file."""
    count = len(detections)
    scores = [None] * count if detections.scores is None else detections.scores.astype(float).round(6).tolist()
    boxes = detections.boxes.astype(float).round(3).tolist()
    found = [
        {"label": name, "score": score, "box": box}
        for name, score, box in zip(detections.names, scores, boxes, strict=True)
    ]
    record = {"image": detections.image, "width": detections.width, "height": detections.height, "detections": found}
    if surface := detections.surface:
        record |= {"road": round(surface.road_share, 4), "cracked": round(surface.cracked_share, 4)}
    return record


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
    predictions = _read_lines(path, lines) if first.startswith(("{", "[")) else _read_rows(path, lines)
    if 0 < max((each.boxes.max(initial=0) for each in predictions), default=0) < SMALLEST_EXTENT:
        raise UserError(
            f"{path} has all its boxes between 0 and 1, as fractions of the image: "
            "multiply them by its width and height, to give x1, y1, x2, y2 in pixels."
        )
    return predictions


def _read_rows(path: str | Path, lines: list[str]) -> list[Detections]:
    title = next((number for number, line in enumerate(lines[:20]) if _HEADER.search(line)), 0)
    lines = [""] * title + lines[title:]
    # Spreadsheets in much of Europe save semicolons, and decimal commas with them.
    filled = [line for line in lines if line.strip()]
    delimiter = next((each for each in ";\t" if all(each in line for line in filled[:20])), ",")
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    rows = (row for row in reader if any(cell.strip() for cell in row) and not row[0].startswith("sep="))
    try:
        top = next(rows, [])
        header = [cell.strip().lower() for cell in top]
        if "image" in header:
            return _read_table(header, rows, decimal_mark="." if delimiter == "," else ",")
        return [checked(from_submission_row(top)), *(checked(from_submission_row(row)) for row in rows)]
    except (ValueError, OverflowError, csv.Error) as error:
        raise _bad_line(path, reader.line_num, error) from error


def _read_lines(path: str | Path, lines: list[str]) -> list[Detections]:
    predictions = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                predictions.append(_from_record(json.loads(line)))
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise _bad_line(path, number, error) from error
    return predictions


def _read_table(header: list[str], rows: Iterable[list[str]], decimal_mark: str) -> list[Detections]:
    def number(cell: str) -> float:
        return float(cell.replace(decimal_mark, "."))

    if lacking := [column for column in COLUMNS if column not in header]:
        raise ValueError(f"the header lacks {', '.join(lacking)}")
    records: dict[str, dict[str, Any]] = {}  # by image, since a spreadsheet may have sorted the rows
    for row in rows:
        cells = dict(zip(header, row, strict=False))
        image, width, height, label, *numbers = (cells.get(column, "").strip() for column in COLUMNS)
        empty = {"image": from_text(image), "width": number(width), "height": number(height), "detections": []}
        record = records.setdefault(image, empty)
        if label or any(numbers):
            score, *box = map(number, numbers)
            found = {"label": from_text(label), "score": score, "box": box}
            _from_record(empty | {"detections": [found]})  # here, so that an error names this row
            record["detections"].append(found)
    return list(map(_from_record, records.values()))


def _from_record(record: dict[str, Any]) -> Detections:
    if not isinstance(record, dict):
        raise ValueError("each line must be one image's object, with no list around them")
    found = record["detections"]
    names = [str(each["label"]) for each in found]
    if "" in names:
        raise ValueError("a box has no label")
    classes = tuple(dict.fromkeys(names))
    boxes = np.array([each["box"] for each in found], dtype=float).reshape(len(found), 4)
    labels = np.array([classes.index(name) for name in names], dtype=int)
    scores = [each.get("score") for each in found]
    scored = None if found and set(scores) == {None} else np.array(scores, dtype=float)
    size = int(record.get("width", 0)), int(record.get("height", 0))
    return checked(Detections(boxes, labels, scored, classes, str(record["image"]), *size))


def checked(found: Detections) -> Detections:
    if not np.isfinite(found.boxes).all() or (found.boxes[:, 2:] < found.boxes[:, :2]).any():
        raise ValueError("a box must be x1, y1, x2, y2, with the smaller numbers first")
    if found.width and found.height and (found.boxes > 2 * np.array([found.width, found.height] * 2)).any():
        raise ValueError("a box lies far outside its image; a spreadsheet may have dropped the decimal points")
    if found.scores is not None and not ((found.scores >= 0) & (found.scores <= 1)).all():
        raise ValueError("scores must be from 0 to 1")
    return found


def _bad_line(path: str | Path, number: int, error: Exception) -> UserError:
    cause = f"{error} is missing" if isinstance(error, KeyError) else error
    return UserError(
        f"{path}, line {number}, is not a prediction ({cause}): give it the form that `rdd predict` writes."
    )
