"""Pascal VOC XML: one file for each image, with corners in pixels."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from lxml import etree

from rdd.data.files.tree import File
from rdd.data.layouts import cvat
from rdd.data.layouts.documents import (
    MAX_IMAGE_LABEL_BYTES,
    BrokenLabels,
    Element,
    read_xml,
    root_tag,
    tag_of,
)
from rdd.data.layouts.labels import (
    NOT_TEXT,
    Box,
    ImageToWrite,
    Labels,
    by_split,
    enclosing_box,
    number,
    rotated_box,
    stated_size,
    write_file,
)
from rdd.data.layouts.pairing import Layout, Pairing

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def find(pairing: Pairing) -> None:
    pairing.claim_each(Layout.VOC, _readable(pairing))


def _readable(pairing: Pairing) -> Iterator[tuple[File, Labels]]:
    for file in pairing.files(".xml"):
        try:
            yield file, read_voc(file.path)
        except BrokenLabels as error:
            if root_tag(file.path) == cvat.ROOT_TAG:
                pairing.cvat_files.append(file)
            else:
                pairing.report_unreadable(file, error, pairing.images_of(file))


def read_voc(path: Path) -> Labels:
    root = read_xml(path, MAX_IMAGE_LABEL_BYTES)
    if tag_of(root) != "annotation":
        raise BrokenLabels(path, f"holds <{tag_of(root)}>, not <annotation>: export it as Pascal VOC, YOLO or COCO")
    parts = _children(root)
    size = _texts(parts.get("size"))
    labels = Labels(file_name=_text(parts.get("filename")), size=stated_size(size.get("width"), size.get("height")))
    for element in root.iter("{*}object"):
        # Only direct children count: parts and attributes have a <name> too.
        fields = _children(element)
        with labels.entry(f"line {element.sourceline}"):
            labels.add(_text(fields.get("name")), _box(fields))
    return labels


def _text(element: Element | None) -> str:
    return "" if element is None else (element.text or "").strip()


def _children(element: Element) -> dict[str, Element]:
    return {tag_of(child): child for child in element}


def _texts(element: Element | None) -> dict[str, str]:
    return {} if element is None else {tag_of(child): child.text or "" for child in element}


def _box(fields: dict[str, Element]) -> Box:
    if "bndbox" in fields:
        corners = _texts(fields["bndbox"])
        x1, y1, x2, y2 = (number(corners.get(corner, "")) for corner in CORNERS)
        attributes = {each.get("name"): each.get("value") for each in map(_texts, fields.get("attributes", ()))}
        return rotated_box((x1, y1, x2, y2), number(attributes.get("rotation", 0)))
    if "polygon" in fields:
        # Points come as <x1>, <y1>, <x2> and so on, or as <pt><x/><y/></pt>.
        points = [(tag_of(each).rstrip("0123456789"), each.text) for each in fields["polygon"].iter()]
        xs, ys = ([number(text) for tag, text in points if tag == axis] for axis in "xy")
        return enclosing_box(xs, ys)
    raise ValueError("the object has neither <bndbox> nor <polygon>")


def _add(parent: Element, tag: str, **children: str) -> Element:
    element = etree.SubElement(parent, tag)
    for name, text in children.items():
        etree.SubElement(element, name).text = text
    return element


def _pixels(value: float) -> str:
    return f"{value:.3f}".rstrip("0").rstrip(".")


def format_voc(labels: Labels, origin: str = "") -> bytes:
    """The XML of one image, whose `size` must be set. `origin` says who or what made the labels."""
    assert labels.size is not None
    root = etree.Element("annotation")
    etree.SubElement(root, "filename").text = NOT_TEXT.sub("?", labels.file_name)
    if origin:
        _add(root, "source", annotation=origin)
    _add(root, "size", width=_pixels(labels.size[0]), height=_pixels(labels.size[1]), depth="3")
    for name, box in zip(labels.names, labels.boxes, strict=True):
        element = _add(root, "object", name=name, pose="Unspecified", truncated="0", difficult="0")
        _add(element, "bndbox", **dict(zip(CORNERS, map(_pixels, box), strict=True)))
    return etree.tostring(root, encoding="utf-8", pretty_print=True)


def write(folder: Path, items: Sequence[ImageToWrite], classes: Sequence[str], origin: str) -> None:
    for item in items:
        write_file(
            folder / "Annotations" / item.name.with_suffix(".xml"), format_voc(item.labels(item.name.name), origin)
        )
    for split, group in by_split(items).items():
        lines = "".join(f"{item.name.with_suffix('')}\n" for item in group)
        write_file(folder / "ImageSets/Main" / f"{split or 'default'}.txt", lines)
