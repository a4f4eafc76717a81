"""Pascal VOC XML: one file an image, corners in pixels."""

import os
from collections.abc import Sequence
from pathlib import Path

from lxml import etree

from rdd.data.files.tree import path_parts
from rdd.data.layouts.labels import (
    MAX_IMAGE_LABEL_BYTES,
    NOT_TEXT,
    Box,
    BrokenLabels,
    ImageToWrite,
    Labels,
    by_split,
    enclosing_box,
    number,
    read_limited,
    rotated_box,
    stated_size,
    write_file,
)
from rdd.data.layouts.pairing import Pairing

CORNERS = ("xmin", "ymin", "xmax", "ymax")
_HAS_ENTITIES = "declares XML entities, of which none is allowed: remove its DOCTYPE"
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)


def find(pairing: Pairing) -> None:
    renamed = []
    for file in pairing.files(".xml"):
        try:
            labels = read_voc(file.path)
        except BrokenLabels as error:
            pairing.report_unreadable(file, error, pairing.index.beside(file.directory, file.stem))
            continue
        # The file's own name is trusted before the name inside it, which goes stale when images are renamed.
        if images := pairing.index.beside(file.directory, file.stem, path_parts(labels.file_name)[-1]):
            pairing.claim(file, labels, images)
        else:
            renamed.append((file, labels))
    for file, labels in renamed:
        name = path_parts(labels.file_name)[-1]
        images = pairing.index.beside(file.directory, os.path.splitext(name)[0], name)
        pairing.claim(file, labels, [image for image in images if image not in pairing.paired])


def read_voc(path: Path) -> Labels:
    root = _parse(path)
    parts = _children(root)
    size = _texts(parts.get("size"))
    labels = Labels(file_name=_text(parts.get("filename")), size=stated_size(size.get("width"), size.get("height")))
    for element in root.iter("{*}object"):
        # Only direct children count: parts and attributes have a <name> too.
        fields = _children(element)
        try:
            labels.add(_text(fields.get("name")), _box(fields))
        except ValueError as error:
            labels.faults.append(f"line {element.sourceline}: {error}")
    return labels


def _parse(path: Path) -> etree._Element:
    content = read_limited(path, MAX_IMAGE_LABEL_BYTES)
    try:
        root = etree.fromstring(content, _PARSER)
    except etree.XMLSyntaxError as error:
        malformed = f"is not well-formed XML ({' '.join(error.msg.split())}): export it again"
        raise BrokenLabels(path, _HAS_ENTITIES if b"<!ENTITY" in content else malformed) from error
    doctype = root.getroottree().docinfo.internalDTD
    if doctype is not None and doctype.entities():
        raise BrokenLabels(path, _HAS_ENTITIES)
    if _tag(root) != "annotation":
        raise BrokenLabels(path, f"holds <{_tag(root)}>, not <annotation>: export it as Pascal VOC, YOLO or COCO")
    return root


def _tag(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _text(element: etree._Element | None) -> str:
    return "" if element is None else (element.text or "").strip()


def _children(element: etree._Element) -> dict[str, etree._Element]:
    return {_tag(child): child for child in element}


def _texts(element: etree._Element | None) -> dict[str, str]:
    return {} if element is None else {_tag(child): child.text or "" for child in element}


def _box(fields: dict[str, etree._Element]) -> Box:
    if "bndbox" in fields:
        corners = _texts(fields["bndbox"])
        x1, y1, x2, y2 = (number(corners.get(corner, "")) for corner in CORNERS)
        attributes = {each.get("name"): each.get("value") for each in map(_texts, fields.get("attributes", ()))}
        return rotated_box((x1, y1, x2, y2), number(attributes.get("rotation", 0)))
    if "polygon" in fields:
        # Points come as <x1>, <y1>, <x2> and so on, or as <pt><x/><y/></pt>.
        points = [(_tag(each).rstrip("0123456789"), each.text) for each in fields["polygon"].iter()]
        xs, ys = ([number(text) for tag, text in points if tag == axis] for axis in "xy")
        return enclosing_box(xs, ys)
    raise ValueError("the object has neither <bndbox> nor <polygon>")


def _add(parent: etree._Element, tag: str, **children: str) -> etree._Element:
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
