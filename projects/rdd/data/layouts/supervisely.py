"""Supervisely JSON, as DatasetNinja ships it: `img/a.jpg` has its labels in `ann/a.jpg.json`."""

import base64
import math
import struct
import zlib
from pathlib import Path

from rdd.data.layouts.documents import Record, records
from rdd.data.layouts.labels import Box, Labels, corners_of, line_box, number, rotated_box, stated_size
from rdd.data.layouts.pairing import Layout, Pairing

_PNG_HEADER = struct.Struct(">4s12xII")  # signature, width and height
_PNG_SIGNATURE = b"\x89PNG"


def find(pairing: Pairing) -> None:
    files = list(pairing.read_json_files(read_supervisely, "objects", "size"))
    # Every image has a file, so a test part without any object is unlabelled, not undamaged.
    labelled = {file.directory for file, labels in files if labels.boxes or file.directory.split != "test"}
    pairing.claim_each(Layout.SUPERVISELY, ((file, labels) for file, labels in files if file.directory in labelled))


def read_supervisely(path: Path, content: Record) -> Labels:
    size = _part(content, "size")
    labels = Labels(size=stated_size(size.get("width"), size.get("height")))
    for position, shape in enumerate(records(path, content, "objects"), 1):
        with labels.entry(f"object {position}"):
            labels.add(shape.get("classTitle"), _box(shape, labels.size))
    return labels


def _part(content: Record, key: str) -> Record:
    return content[key] if isinstance(content.get(key), dict) else {}


def _box(shape: Record, size: tuple[float, float] | None) -> Box:
    if bitmap := _part(shape, "bitmap"):
        return _bitmap_box(bitmap)
    kind = shape.get("geometryType")
    if kind not in ("rectangle", "oriented_bbox", "polygon", "line", None):  # early exports state no type
        raise ValueError(f"its geometryType is {str(kind)[:30]!r}: draw a rectangle, a polygon, a line or a bitmap")
    box = corners_of(_part(shape, "points").get("exterior"))
    return line_box(box, size) if kind == "line" else rotated_box(box, math.degrees(number(shape.get("angle", 0))))


def _bitmap_box(bitmap: Record) -> Box:
    """The box of a bitmap, from its origin and its PNG header. The PNG is cropped, and usually deflated again."""
    left, top, *_ = corners_of([bitmap.get("origin")])
    try:
        data = base64.b64decode(str(bitmap.get("data")))
        png = data if data.startswith(_PNG_SIGNATURE) else zlib.decompressobj().decompress(data, _PNG_HEADER.size)
        signature, width, height = _PNG_HEADER.unpack_from(png)
    except (zlib.error, struct.error) as error:
        raise ValueError("its bitmap does not decode") from error
    if signature != _PNG_SIGNATURE:
        raise ValueError("its bitmap is not a PNG")
    return left, top, left + width, top + height
