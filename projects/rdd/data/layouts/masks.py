"""Masks of the road: PNG files in a folder called `masks`, each with its image's name."""

from rdd.data.findings import Kind
from rdd.data.layouts.labels import Labels
from rdd.data.layouts.pairing import Layout, Pair, Pairing


def find(pairing: Pairing) -> None:
    """Pairs masks with images, after the box formats. In a YOLO folder, no label file still means no damage."""
    in_yolo = {image.directory for image, pair in pairing.paired.items() if pair.layout == Layout.YOLO}
    for file in pairing.files(".png"):
        images = pairing.images_of(file)
        if len(images) != 1:
            cause = f"it fits {len(images)} images: rename it after exactly one, as in a.jpg.png, or remove it"
            pairing.findings.report(file.path, Kind.UNMATCHED_MASK, cause)
            continue
        image = images[0]
        pairing.masks[image] = file
        if image not in pairing.paired and image not in pairing.lost and image.directory not in in_yolo:
            pairing.paired[image] = Pair(image, file, Layout.MASKS, Labels())
