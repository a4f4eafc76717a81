"""Checks the boxes of a label file, and converts them to pixels of the upright picture."""

from rdd.data.findings import Findings, Kind
from rdd.data.layouts.labels import Box, Labels
from rdd.data.layouts.pairing import Pair
from rdd.io.images import TO_UPRIGHT, ImageHeader

# A box may pass the image's edge by this many pixels, as with tools that round or count pixels from 1.
EDGE_SLACK = 2.0

TURNED = "rotated photos labelled on the stored pixels, whose boxes were turned upright"
WRONG_SIZE = "label files that state a wrong image size; the image's own is used"


def sound_boxes(pair: Pair, header: ImageHeader, is_official: bool, findings: Findings) -> list[tuple[str, Box]]:
    """Each usable box with its name, in upright pixels and cut to the picture. The others are reported."""
    labels = pair.labels
    as_stored = bool(labels.boxes) and header.orientation != 1 and _labelled_as_stored(labels, header)
    if as_stored is None:
        # RDD2022 was labelled on the stored pixels; today's tools show the upright picture.
        as_stored = is_official
        if not is_official:
            findings.report(
                pair.image.path,
                Kind.UNKNOWN_ROTATION,
                f"it has EXIF orientation {header.orientation}, and its labels do not say which way up it was shown; "
                "taken as upright: if the boxes miss the damage, remove the image's orientation tag",
            )
    if as_stored:
        findings.notes[TURNED] += 1
    if labels.size not in (None, (header.width, header.height), _stored_size(header)):
        findings.notes[WRONG_SIZE] += 1

    width, height = _stored_size(header) if as_stored else (header.width, header.height)
    boxes = _vet(pair, width, height, findings)
    return [(name, _turn_upright(box, header)) for name, box in boxes] if as_stored else boxes


def _stored_size(header: ImageHeader) -> tuple[int, int]:
    transposed, _ = TO_UPRIGHT[header.orientation]
    return (header.height, header.width) if transposed else (header.width, header.height)


def _fits(box: Box, width: int, height: int) -> bool:
    return min(box) >= -EDGE_SLACK and box[2] <= width + EDGE_SLACK and box[3] <= height + EDGE_SLACK


def _labelled_as_stored(labels: Labels, header: ImageHeader) -> bool | None:
    """Whether the labelling tool ignored the EXIF orientation. None if the labels do not show it."""
    if labels.upright:
        return False
    stored, upright = _stored_size(header), (header.width, header.height)
    if stored == upright or labels.normalised:
        return None
    fits_stored, fits_upright = (all(_fits(box, *size) for box in labels.boxes) for size in (stored, upright))
    if fits_stored != fits_upright:
        return fits_stored
    return labels.size == stored if labels.size in (stored, upright) else None


def _turn_upright(box: Box, header: ImageHeader) -> Box:
    transposed, flip = TO_UPRIGHT[header.orientation]
    x1, y1, x2, y2 = (box[1], box[0], box[3], box[2]) if transposed else box
    if flip in (1, -1):
        x1, x2 = header.width - x2, header.width - x1
    if flip in (0, -1):
        y1, y2 = header.height - y2, header.height - y1
    return x1, y1, x2, y2


def _vet(pair: Pair, width: int, height: int, findings: Findings) -> list[tuple[str, Box]]:
    def report(kind: Kind, detail: str) -> None:
        where = f"{pair.image.name}, " if pair.layout.is_whole_set else ""
        findings.report(pair.source.path, kind, where + detail, pair.image.path)

    def describe(name: str, box: Box) -> str:
        return f"{name} at ({', '.join(f'{value:g}' for value in box)}) on {width} x {height} px"

    for fault in pair.labels.faults:
        report(Kind.UNREADABLE_BOX, f"{fault}; left out")
    kept: dict[tuple[str, Box], None] = {}
    for name, box in zip(pair.labels.names, pair.labels.boxes, strict=True):
        if pair.labels.normalised:
            box = (box[0] * width, box[1] * height, box[2] * width, box[3] * height)
        x1, y1, x2, y2 = box
        cut = (max(x1, 0), max(y1, 0), min(x2, width), min(y2, height))
        if x2 < x1 or y2 < y1:
            report(Kind.INVERTED, f"{describe(name, box)} ends before it starts; left out")
        elif x2 == x1 or y2 == y1:
            report(Kind.ZERO_SIZE, f"{describe(name, box)}; left out")
        elif cut[2] <= cut[0] or cut[3] <= cut[1]:
            report(Kind.OUTSIDE, f"{describe(name, box)}; left out")
        elif pair.labels.normalised and (x2 - x1 > 2 * width or y2 - y1 > 2 * height):
            report(Kind.OUTSIDE, f"{describe(name, box)}: YOLO takes fractions of the image, not pixels; left out")
        elif (name, cut) in kept:
            report(Kind.DUPLICATE_BOX, f"{describe(name, box)}; kept once")
        else:
            if not _fits(box, width, height):
                report(Kind.OVERHANGING, f"{describe(name, box)}; cut at the edge")
            kept[name, cut] = None
    return list(kept)
