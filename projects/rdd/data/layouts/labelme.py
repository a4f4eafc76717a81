"""labelme JSON: one file for each image, with shapes as points in pixels."""

import math
from pathlib import Path

from rdd.data.layouts.documents import Record, records
from rdd.data.layouts.labels import Box, Labels, centred_box, corners_of, line_box, number, stated_size
from rdd.data.layouts.pairing import Layout, Pairing


def find(pairing: Pairing) -> None:
    pairing.claim_each(Layout.LABELME, pairing.read_json_files(read_labelme, "shapes"))


def read_labelme(path: Path, content: Record) -> Labels:
    size = stated_size(content.get("imageWidth"), content.get("imageHeight"))
    labels = Labels(file_name=str(content.get("imagePath") or ""), size=size, upright=True)
    for position, shape in enumerate(records(path, content, "shapes"), 1):
        with labels.entry(f"shape {position}"):
            labels.add(shape.get("label"), _box(shape, size))
    return labels


def _box(shape: Record, size: tuple[float, float] | None) -> Box:
    """The box around a shape. A rectangle's corners may be in any order, and a mask's points are its box."""
    kind, box = shape.get("shape_type"), corners_of(shape.get("points"))
    if kind in ("point", "points"):
        raise ValueError("a point encloses no area: draw a box, a polygon or a line")
    if kind == "circle":  # its centre, and a point on its rim
        diameter = 2 * math.hypot(box[2] - box[0], box[3] - box[1])
        x, y = map(number, shape["points"][0])
        return centred_box(x, y, diameter, diameter)
    return line_box(box, size) if kind in ("line", "linestrip") else box
