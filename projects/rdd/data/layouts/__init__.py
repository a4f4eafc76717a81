"""The label formats. Each module finds, reads and, where `rdd data convert` offers it, writes one of them."""

from pathlib import Path

from rdd.data.files.tree import Directory
from rdd.data.findings import Findings
from rdd.data.layouts import coco, cvat, labelme, masks, supervisely, voc, yolo
from rdd.data.layouts.pairing import Layout, Pairing


def pair_images(root: Path, directories: list[Directory], findings: Findings) -> Pairing:
    """Pairs each image with its labels. If several formats label one image, the first format wins."""
    pairing = Pairing(root, directories, findings)
    for layout in (voc, coco, yolo, cvat, labelme, supervisely, masks):
        layout.find(pairing)
    pairing.settle_images_without_labels()
    return pairing


def describe_layouts(pairing: Pairing) -> str:
    found = {pair.layout for pair in pairing.pairs}
    formats = " and ".join(layout for layout in Layout if layout in found)
    return formats + (f", class names from {pairing.yolo_names.files[0]}" if pairing.yolo_names.files else "")
