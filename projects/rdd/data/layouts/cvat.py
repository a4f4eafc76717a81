"""CVAT's own XML, "CVAT for images": one file for many images, shapes in pixels."""

import math
from collections.abc import Iterator
from pathlib import Path

from rdd.data.files.tree import split_named
from rdd.data.layouts.documents import MAX_DATASET_LABEL_BYTES, BrokenLabels, Element, read_xml, tag_of
from rdd.data.layouts.labels import Box, Labels, centred_box, corners_of, line_box, number, rotated_box, stated_size
from rdd.data.layouts.pairing import Layout, Pairing

ROOT_TAG = "annotations"


def find(pairing: Pairing) -> None:
    for file in pairing.cvat_files:
        try:
            for labels, subset in read_cvat(file.path):
                # A project's export has a folder for each subset, which the images' names leave out.
                split = split_named(subset)
                images = pairing.index.at_path(f"{subset}/{labels.file_name}", file.directory, split)
                pairing.claim(Layout.CVAT, file, labels, images, split)
        except BrokenLabels as error:
            pairing.report_unreadable_set(file, error)


def read_cvat(path: Path) -> Iterator[tuple[Labels, str]]:
    """Each image's labels, with the name of its subset."""
    root = read_xml(path, MAX_DATASET_LABEL_BYTES)
    if root.find("{*}track") is not None:
        raise BrokenLabels(path, 'holds tracks, as "CVAT for video" does: export it as "CVAT for images"')
    for image in root.iterfind("{*}image"):
        labels = Labels(file_name=image.get("name", ""), size=stated_size(image.get("width"), image.get("height")))
        for shape in image:
            if tag_of(shape) != "tag":  # a label of the whole image
                with labels.entry(f"line {shape.sourceline}"):
                    labels.add(shape.get("label"), _box(shape, labels.size))
        yield labels, image.get("subset", "")


def _box(shape: Element, size: tuple[float, float] | None) -> Box:
    def numbers(*attributes: str) -> list[float]:
        return [number(shape.get(attribute, "")) for attribute in attributes]

    kind, degrees = tag_of(shape), number(shape.get("rotation", 0))
    if kind == "box":
        x1, y1, x2, y2 = numbers("xtl", "ytl", "xbr", "ybr")
        return rotated_box((x1, y1, x2, y2), degrees)
    if kind in ("polygon", "polyline"):
        box = corners_of([point.split(",") for point in shape.get("points", "").split(";")])
        return line_box(box, size) if kind == "polyline" else box
    if kind == "ellipse":
        x, y, rx, ry = numbers("cx", "cy", "rx", "ry")
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        return centred_box(x, y, 2 * math.hypot(rx * cos, ry * sin), 2 * math.hypot(rx * sin, ry * cos))
    if kind == "mask":
        left, top, width, height = numbers("left", "top", "width", "height")
        return left, top, left + width, top + height
    raise ValueError(f"<{kind}> encloses no area: draw a box, a polygon or a line")
