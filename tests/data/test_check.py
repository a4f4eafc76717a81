import shutil

import numpy as np
from PIL import Image

from data_builders import BOX, boxes_of, build, kinds, voc, voc_object
from rdd.data.check import check_dataset
from rdd.data.findings import Kind


def test_each_problem_is_named_with_its_file(tmp_path):
    labels = {
        "clean": voc(voc_object(), voc_object("D10"), voc_object("D20", (0, 0, 81, 41))),
        "inverted": voc(voc_object(box=(40, 10, 8, 30))),
        "outside": voc(voc_object(box=(90, 10, 99, 30))),
        "overhanging": voc(voc_object(box=(-9, 10, 99, 30))),
        "flat": voc(voc_object(box=(8, 10, 40, 10))),
        "twice": voc(voc_object(), voc_object()),
        "words": voc(voc_object(box=("left", 10, 40, 30))),
        "cut": voc()[:60],
        "empty": voc(),
        "short": voc(),
    }
    files = {f"{stem}.jpg": None for stem in labels} | {f"{stem}.xml": xml for stem, xml in labels.items()}
    build(tmp_path, files | {"empty.jpg": b"", "alone.jpg": None, "orphan.xml": voc()})
    (tmp_path / "short.jpg").write_bytes((tmp_path / "short.jpg").read_bytes()[:-20])

    dataset = check_dataset(tmp_path).dataset
    assert kinds(dataset) == [
        ("alone.jpg", Kind.UNMATCHED_IMAGE),
        ("cut.xml", Kind.UNREADABLE_LABELS),
        ("empty.jpg", Kind.UNREADABLE_IMAGE),
        ("flat.xml", Kind.ZERO_SIZE),
        ("inverted.xml", Kind.INVERTED),
        ("orphan.xml", Kind.UNMATCHED_LABELS),
        ("outside.xml", Kind.OUTSIDE),
        ("overhanging.xml", Kind.OVERHANGING),
        ("short.jpg", Kind.UNREADABLE_IMAGE),
        ("twice.xml", Kind.DUPLICATE_BOX),
        ("words.xml", Kind.UNREADABLE_BOX),
    ]
    kept = {image.path.stem: boxes_of(image.truth) for image in dataset.images()}
    assert kept["clean"] == [("D00", BOX), ("D10", BOX), ("D20", (0, 0, 80, 40))]
    assert (kept["overhanging"], kept["twice"], kept["inverted"]) == ([("D00", (0, 10, 80, 30))], [("D00", BOX)], [])


def test_identical_pixels_are_found_in_and_across_splits(tmp_path):
    names = ("train/a", "train/copy", "valid/leak", "valid/other")
    build(tmp_path, {f"{name}.xml": voc() for name in names} | {"train/a.jpg": None, "valid/other.jpg": None})
    shutil.copy(tmp_path / "train/a.jpg", tmp_path / "train/copy.jpg")
    with Image.open(tmp_path / "train/a.jpg") as image:
        Image.fromarray(np.asarray(image)).save(tmp_path / "valid/leak.png")
    report = check_dataset(tmp_path)
    assert kinds(report.dataset) == [("copy.jpg", Kind.DUPLICATE_IMAGE), ("leak.png", Kind.LEAK)]
    assert all(str(tmp_path / "train/a.jpg") in problem.detail for problem in report.problems)


def test_an_image_in_both_lists(tmp_path):
    build(tmp_path, {"a.jpg": None, "a.xml": voc(), "splits/train.txt": "a", "splits/val.txt": "a"})
    assert kinds(check_dataset(tmp_path).dataset) == [("a.jpg", Kind.LEAK)]


def test_classes_called_by_numbers_need_names(tmp_path):
    build(tmp_path, {"a.jpg": None, "a.txt": "1 .5 .5 .2 .2", "data.yaml": "names: ['0', '1']"})
    assert [problem.kind for problem in check_dataset(tmp_path).problems] == [Kind.UNNAMED_CLASS]
    named = check_dataset(tmp_path, aliases={"1": "D20"}).as_json()
    assert (named["boxes"]["D20"], named["problems"]) == (1, [])


def test_the_json_lists_images_without_a_label_file(tmp_path):
    files = {"a/1.jpg": None, "a/1.txt": "0 .5 .5 .2 .2", "a/2.jpg": None, "a/classes.txt": "D00", "b/3.jpg": None}
    report = check_dataset(build(tmp_path, files)).as_json()
    assert (report["images"], report["without_labels"]) == (2, [str(tmp_path / "a/2.jpg"), str(tmp_path / "b/3.jpg")])
