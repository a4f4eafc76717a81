"""Boxes land on the damage of a rotated photo. Pillow's own rotation is the reference."""

import numpy as np
import pytest
from PIL import Image, ImageOps

from data_builders import BOX, YOLO_BOX, build, coco, kinds, voc, voc_object
from rdd.data.convert import convert_dataset
from rdd.data.dataset import load_dataset
from rdd.data.findings import Kind

SPOT = (4, 10, 20, 34)  # in stored pixels; it fits the picture either way up


def photo(path, orientation, size=(80, 40), spot=SPOT):
    """Saves a white spot on black, and returns where a viewer shows it."""
    stored, exif = Image.new("L", size), Image.Exif()
    stored.paste(255, spot)
    exif[0x0112] = orientation
    path.parent.mkdir(parents=True, exist_ok=True)
    stored.save(path, exif=exif, quality=100)
    return shown_spot(path)


def shown_spot(path):
    with Image.open(path) as image:
        return ImageOps.exif_transpose(image).convert("L").point(lambda value: 255 * (value > 127)).getbbox()


def only_box(root, problems=()):
    dataset = load_dataset(root)
    assert [kind for _, kind in kinds(dataset)] == list(problems)
    return tuple(dataset.images()[0].truth.boxes[0].round(6))


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("seen", ["stored", "upright"])
@pytest.mark.parametrize("form", ["voc", "coco"])
def test_the_stated_size_tells_how_the_tool_saw_it(tmp_path, orientation, seen, form):
    shown = photo(tmp_path / "a.jpg", orientation)
    box, size = (SPOT, (80, 40)) if seen == "stored" else (shown, (40, 80))
    labels = {
        "voc": {"a.xml": voc(voc_object(box=box), size=size)},
        "coco": {"a.json": coco("a.jpg", box=box, size=size)},
    }
    assert only_box(build(tmp_path, labels[form])) == shown


def test_without_a_size_a_box_that_fits_only_one_way_tells(tmp_path):
    shown = photo(tmp_path / "a.jpg", 6, spot=(50, 4, 70, 20))
    assert only_box(build(tmp_path, {"a.xml": voc(voc_object(box=(50, 4, 70, 20)), size=None)})) == shown
    assert only_box(build(tmp_path, {"a.xml": voc(voc_object(box=shown), size=(0, 0))})) == shown


def test_label_studio_states_the_stored_size_for_upright_boxes(tmp_path):
    shown = photo(tmp_path / "a.jpg", 6)
    content = coco("a.jpg", box=shown, size=(80, 40), info={"contributor": "Label Studio"})
    assert only_box(build(tmp_path, {"result.json": content})) == shown


@pytest.mark.parametrize("orientation", range(1, 9))
def test_official_labels_refer_to_the_stored_pixels(tmp_path, orientation):
    shown = photo(tmp_path / "India/train/images/India_000001.jpg", orientation, size=(48, 48))
    build(tmp_path, {"India/train/annotations/xmls/India_000001.xml": voc(voc_object(box=SPOT), size=(48, 48))})
    assert only_box(tmp_path) == shown


def test_where_nothing_tells_it_is_said(tmp_path):
    photo(tmp_path / "voc/a.jpg", 3)
    assert only_box(build(tmp_path / "voc", {"a.xml": voc()}), [Kind.UNKNOWN_ROTATION]) == BOX
    photo(tmp_path / "yolo/a.jpg", 6)
    build(tmp_path / "yolo", {"a.txt": f"0 {YOLO_BOX}", "classes.txt": "D00"})
    assert only_box(tmp_path / "yolo", [Kind.UNKNOWN_ROTATION]) == (4, 20, 20, 60)
    assert "unknown rotation" in load_dataset(tmp_path / "yolo").summary()


@pytest.mark.parametrize("to", ["voc", "yolo", "coco"])
def test_a_converted_photo_leaves_no_doubt(tmp_path, to):
    shown = photo(tmp_path / "in/India_000001.jpg", 6, size=(48, 48))
    build(tmp_path / "in", {"India_000001.xml": voc(voc_object(box=SPOT), size=(48, 48))})
    convert_dataset(tmp_path / "in", to, tmp_path / "out")
    (copy,) = (tmp_path / "out").rglob("*.jpg")
    np.testing.assert_allclose([only_box(tmp_path / "out"), shown_spot(copy)], [shown, shown], atol=0.01)
