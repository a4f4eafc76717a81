import json

import numpy as np
import pytest
from PIL import Image

from data_builders import YOLO_BOX, build, kinds, voc
from rdd.data.dataset import load_dataset
from rdd.data.findings import Kind
from rdd.errors import UserError
from rdd.io.masks import read_mask
from training_helpers import run_rdd

# On a picture of 80 x 40: a quarter each of the rest, road, cracked road and unknown.
MASK = np.repeat(np.array([[0, 1], [2, 255]], np.uint8), 20, 0).repeat(40, 1)


def save(path, mask=MASK):
    path.parent.mkdir(parents=True, exist_ok=True)
    (mask if isinstance(mask, Image.Image) else Image.fromarray(mask)).save(path)
    return path


def with_palette():
    image = Image.fromarray(MASK)
    image.putpalette([0, 0, 0, 0, 128, 0, 200, 0, 0] + [9, 9, 90] * 253)
    return image


def with_greys_reversed():
    image = Image.fromarray(3 - MASK.clip(max=3))
    image.putpalette(np.repeat([255, 2, 1, 0], 3).tolist())
    return image


SAVED = {
    "grey": lambda: Image.fromarray(MASK),
    "colour": lambda: Image.fromarray(MASK).convert("RGB"),
    "with alpha": lambda: Image.fromarray(MASK).convert("LA"),
    "a labelling tool's palette": with_palette,
    "an optimiser's palette": with_greys_reversed,
}


@pytest.mark.parametrize("form", SAVED)
def test_a_mask_reads_the_same_however_it_was_saved(tmp_path, form):
    assert (read_mask(save(tmp_path / "a.png", SAVED[form]()), 160, 80) == MASK).all()


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (np.where(MASK == 2, 255, 0).astype(np.uint8), "black and white"),
        (MASK == 2, "black and white"),
        (MASK // 2 + 7, "the value 7"),
        (MASK[:, :40], "40 x 40"),
        (np.dstack([MASK, MASK, 0 * MASK]), "in colour"),
        (MASK.astype(np.uint16), "16 bits"),
    ],
)
def test_a_mask_of_another_meaning_is_refused(tmp_path, mask, cause):
    with pytest.raises(UserError, match=cause):
        read_mask(save(tmp_path / "a.png", mask), 80, 40)


def test_masks_go_beside_boxes_or_instead_of_them(tmp_path):
    build(tmp_path, {f"images/{name}.jpg": None for name in "abc"} | {f"labels/{name}.xml": voc() for name in "ab"})
    for name in ("a.png", "c.jpg.png", "gone.png"):
        save(tmp_path / "masks" / name)
    dataset = load_dataset(tmp_path)
    found = [(each.path.name, each.mask and each.mask.name) for each in dataset.images(mask_only=True)]
    assert found == [("a.jpg", "a.png"), ("b.jpg", None), ("c.jpg", "c.jpg.png")]
    assert [each.path.name for each in dataset.images()] == ["a.jpg", "b.jpg"]
    assert kinds(dataset) == [("gone.png", Kind.UNMATCHED_MASK)]


def test_the_check_measures_masks_and_names_a_bad_one(tmp_path):
    build(tmp_path / "data", {"images/a.jpg": None, "images/b.jpg": None})
    save(tmp_path / "data/masks/a.png"), save(tmp_path / "data/masks/b.png", MASK // 2 + 7)
    result = run_rdd("data", "check", tmp_path / "data", "--json", "--out", tmp_path / "pictures")
    report = json.loads(result.out)
    shares = {"rest": 0.25, "road": 0.25, "cracked": 0.25, "unchecked_road": 0, "unknown": 0.25}
    assert (result.status, report["masks"]) == (1, {"images": 2, **shares})
    assert [(each["file"][-5:], each["problem"][:15]) for each in report["problems"]] == [("b.png", "unreadable mask")]


@pytest.mark.parametrize("to", ["voc", "yolo", "coco"])
def test_converting_keeps_the_masks(tmp_path, to):
    build(tmp_path / "data", {"images/a.jpg": None, "labels/a.xml": voc()})
    save(tmp_path / "data/masks/a.png")
    assert run_rdd("data", "convert", tmp_path / "data", "--to", to, "--out", tmp_path / "new").status == 0
    (image,) = load_dataset(tmp_path / "new").labelled
    assert (read_mask(image.mask, 80, 40) == MASK).all()


def test_an_image_is_not_undamaged_while_labels_beside_it_have_no_image(tmp_path):
    files = {"images/a.jpg": None, "images/é.jpg": None, "labels/a.txt": f"0 {YOLO_BOX}", "classes.txt": "D00"}
    assert len(load_dataset(build(tmp_path, files)).labelled) == 2
    dataset = load_dataset(build(tmp_path, {"labels/%C3%A9.txt": f"0 {YOLO_BOX}"}))
    assert [image.path.name for image in dataset.labelled] == ["a.jpg"]
    assert kinds(dataset) == [("%C3%A9.txt", Kind.UNMATCHED_LABELS), ("é.jpg", Kind.UNMATCHED_IMAGE)]
