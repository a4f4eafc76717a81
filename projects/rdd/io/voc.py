"""Pascal VOC XML: one file an image, corners in pixels."""

from pathlib import Path

from lxml import etree

from rdd.io.labels import MAX_IMAGE_LABEL_BYTES, BrokenLabels, Labels, number, read_limited, stated_size

CORNERS = ("xmin", "ymin", "xmax", "ymax")
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)


def read_voc(path: Path) -> Labels:
    try:
        root = etree.fromstring(read_limited(path, MAX_IMAGE_LABEL_BYTES), _PARSER)
    except etree.XMLSyntaxError as error:
        raise BrokenLabels(path, f"is not well-formed XML ({error.msg}): export it again") from error
    labels = Labels(size=stated_size(root.findtext("size/width"), root.findtext("size/height")))
    for element in root.iterchildren("object"):
        try:
            x1, y1, x2, y2 = (number(element.findtext(f"bndbox/{corner}")) for corner in CORNERS)
            labels.add(element.findtext("name", ""), (x1, y1, x2, y2))
        except ValueError as error:
            labels.faults.append(f"line {element.sourceline}: {error}")
    return labels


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
    etree.SubElement(root, "filename").text = labels.file_name
    if origin:
        _add(root, "source", annotation=origin)
    _add(root, "size", width=_pixels(labels.size[0]), height=_pixels(labels.size[1]), depth="3")
    for name, box in zip(labels.names, labels.boxes, strict=True):
        element = _add(root, "object", name=name, pose="Unspecified", truncated="0", difficult="0")
        _add(element, "bndbox", **dict(zip(CORNERS, map(_pixels, box), strict=True)))
    return etree.tostring(root, encoding="utf-8", pretty_print=True)
