"""COCO JSON: one file for many images, boxes as x, y, width and height in pixels."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rdd.data.files.tree import path_parts, split_mentioned
from rdd.data.findings import Kind
from rdd.data.layouts.documents import BrokenLabels, Record, records
from rdd.data.layouts.labels import (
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


@dataclass(frozen=True)
class CocoFile:
    images: list[Labels]
    faults: list[str]  # annotations that belong to no image


def find(pairing: Pairing) -> None:
    split_folders = {each.split for each in pairing.directories if each.images} & {"train", "val"}
    for file, content in pairing.json_files("images", "annotations"):
        try:
            coco = read_coco(file.path, content)
        except BrokenLabels as error:
            pairing.report_unreadable_set(file, error)
            continue
        for fault in coco.faults:
            pairing.findings.report(file.path, Kind.UNREADABLE_BOX, f"{fault}; left out")
        split = split_mentioned(file.stem)
        for labels in coco.images:
            images = pairing.index.at_path(labels.file_name, file.directory, split)
            if split in split_folders and len(path_parts(labels.file_name)) == 1:
                # A name that is missing from train/ must not match an image of that name in val/ or test/.
                images = [image for image in images if image.directory.split in (split, None)]
            pairing.claim(Layout.COCO, file, labels, images, split)


def read_coco(path: Path, content: Record) -> CocoFile:
    # Label Studio gives the stored size of a rotated photo, but boxes on the upright one.
    upright = isinstance(content.get("info"), dict) and content["info"].get("contributor") == "Label Studio"
    names = {key: category.get("name") for key, category in _by_id(path, content, "categories").items()}
    images = {}
    for key, image in _by_id(path, content, "images").items():
        if not isinstance(image.get("file_name"), str):
            raise BrokenLabels(path, f"gives image {key} no file_name: export it again")
        size = stated_size(image.get("width"), image.get("height"))
        images[key] = Labels(file_name=image["file_name"], size=size, upright=upright)

    faults = []
    for position, annotation in enumerate(records(path, content, "annotations"), 1):
        image_id, category_id = _id(annotation.get("image_id")), _id(annotation.get("category_id"))
        if image_id not in images:
            faults.append(f"annotation {position} is for image {image_id}, which the file does not list")
            continue
        with images[image_id].entry(f"annotation {position}"):
            if not isinstance(name := names.get(category_id), str | int):
                raise ValueError(f"category {category_id} has no name under `categories`")
            images[image_id].add(name, _box(annotation))
    return CocoFile(list(images.values()), faults)


def _id(value: object) -> str:
    """One spelling for 7, 7.0 and "7"."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _by_id(path: Path, content: Record, section: str) -> dict[str, Record]:
    by_id: dict[str, Record] = {}
    for record in records(path, content, section):
        key = _id(record.get("id"))
        if by_id.setdefault(key, record) != record:
            raise BrokenLabels(path, f"has two `{section}` with the id {key}: give each its own")
    return by_id


def _box(annotation: Record) -> Box:
    bbox, outlines, attributes = (annotation.get(key) for key in ("bbox", "segmentation", "attributes"))
    if isinstance(bbox, list) and len(bbox) == 4:
        x, y, width, height = map(number, bbox)
        degrees = attributes.get("rotation", 0) if isinstance(attributes, dict) else 0
        return rotated_box((x, y, x + width, y + height), number(degrees))
    if not bbox and isinstance(outlines, list) and all(isinstance(outline, list) for outline in outlines):
        values = [number(value) for outline in outlines for value in outline]
        return enclosing_box(values[0::2], values[1::2])
    raise ValueError("it has neither a bbox of four numbers nor a polygon")


def format_coco(images: Iterable[Labels], classes: Sequence[str], origin: str = "") -> str:
    """The JSON for images whose `size` is set. Ids start at 1, since pycocotools and CVAT take 0 for none."""
    listed: list[Record] = []
    annotations: list[Record] = []
    for image_id, labels in enumerate(images, 1):
        assert labels.size is not None
        width, height = map(int, labels.size)
        listed.append({"id": image_id, "file_name": labels.file_name, "width": width, "height": height})
        for name, (x1, y1, x2, y2) in zip(labels.names, labels.boxes, strict=True):
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": classes.index(name) + 1,
                    "bbox": [round(value, 4) for value in (x1, y1, x2 - x1, y2 - y1)],
                    "area": round((x2 - x1) * (y2 - y1), 4),
                    "segmentation": [],
                    "iscrowd": 0,
                }
            )
    categories = [{"id": index, "name": name, "supercategory": ""} for index, name in enumerate(classes, 1)]
    header = {"info": {"description": origin}, "licenses": [], "categories": categories}
    return json.dumps({**header, "images": listed, "annotations": annotations})


def write(folder: Path, items: Sequence[ImageToWrite], classes: Sequence[str], origin: str) -> None:
    for split, group in by_split(items).items():
        text = format_coco((item.labels(str(item.name)) for item in group), classes, origin)
        write_file(folder / "annotations" / f"instances_{split or 'default'}.json", text)
