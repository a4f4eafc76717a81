from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from data_builders import (
    BOX,
    SHARED,
    YOLO_BOX,
    boxes_of,
    build,
    coco,
    kinds,
    needs_shared,
    official,
    stems,
    voc,
    voc_object,
)
from rdd.data.dataset import load_dataset
from rdd.data.findings import Kind
from rdd.errors import UserError


def with_labels(root, *names):
    xml = voc(*(voc_object(name, (index, 1, 40, 30)) for index, name in enumerate(names)))
    return build(root, official("Czech", {"a": xml, "b": xml}))


def test_the_oddities_of_the_full_set(tmp_path):
    others = ["D01", "D11", "D43", "D44", "D50", "Repair", "Block crack", "D0w0"]
    files = official("Japan", {"J1": voc(*map(voc_object, others)), "J2": voc("")})
    files |= official("Norway", {"N1": voc(voc_object("D20", (5, 1, 5, 9)), voc_object("D10", (1.25, 2.5, 30.75, 9)))})
    files |= official("China_Drone", {"C1": voc(voc_object("D40", extra="<difficult>1</difficult>"))})
    dataset = load_dataset(build(tmp_path, files))
    assert [(image.country, boxes_of(image.truth)) for image in dataset.images()] == [
        ("China", [("D40", BOX)]),
        ("Japan", []),
        ("Japan", []),
        ("Norway", [("D10", (1.25, 2.5, 30.75, 9))]),
    ]
    assert dataset.skipped_labels == Counter(others)
    assert kinds(dataset) == [("N1.xml", Kind.ZERO_SIZE)]
    dataset.require_trainable()
    rows = [line.split() for line in dataset.summary().splitlines()]
    assert ["Japan", "2", "1", "1", "2", "0", "0", "0", "0"] in rows
    assert ["total", "4", "3", "1", "2", "0", "1", "0", "1"] in rows
    assert "1 x zero-size box, such as" in dataset.summary()


@pytest.mark.parametrize(
    ("classes", "aliases", "labels"),
    [
        (("D40", "D00"), None, [1, 0]),
        (("pothole",), None, [0]),
        (("KERB", "D10"), None, [1, 0]),
        (("crack", "D40"), {"D00": "crack", "D10": "crack"}, [0, 0, 1]),
        (("hole",), {"hole": "D40"}, [0]),
        (("D00", "D10"), {"D00": "D10", "D10": "D00"}, [1, 0]),
    ],
)
def test_classes_go_by_name(tmp_path, classes, aliases, labels):
    dataset = load_dataset(with_labels(tmp_path, "d00", " D10 ", "D40", "Kerb"), classes, aliases=aliases)
    truth = dataset.images()[0].truth
    assert (truth.classes, truth.labels.tolist()) == (classes, labels)
    dataset.require_trainable()


def test_names_match_however_a_keyboard_encoded_them(tmp_path):
    dataset = load_dataset(
        with_labels(tmp_path, "vy\u0301tluk", "\uff24\uff11\uff10", "D10\u200b"), ("v\u00fdtluk", "D10")
    )
    assert dataset.images()[0].truth.labels.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("names", "classes", "message"),
    [
        (["D00", "kerb"], ("D00", "krb"), "'krb' is neither known nor in .* Did you mean kerb"),
        (["D00", "kerb", "drain"], ("D00",), "Most labels .* unknown names .*drain 2"),
        (["0", "1"], ("D00",), "numbers in place of names"),
        (["D10"], ("D00",), "no usable box of D00 .*left out: D10 2"),
        (["D00"], ("D40", "Pothole"), "one class"),
        (["D00"], "D00", "give a list of names"),
    ],
)
def test_mistakes_about_classes_stop_training(tmp_path, names, classes, message):
    with pytest.raises(UserError, match=message):
        load_dataset(with_labels(tmp_path, *names), classes).require_trainable()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.xml": voc(), "b.xml": "<annotation>", "c.xml": voc(filename="c.jpg")}, r"Most labelled images \(2 of 3\)"),
        ({"a.txt": "0 24 20 32 20", "b.txt": "0 0.5 0.5 32 20", "classes.txt": "D00"}, "2 of 2 labels are broken"),
        ({"train.json": '{"images": [', "val.json": coco("b.jpg")}, "train.json.*not valid JSON"),
    ],
)
def test_mostly_broken_labels_stop_training(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        load_dataset(build(tmp_path, {"a.jpg": None, "b.jpg": None, **files})).require_trainable()


@pytest.mark.parametrize("name", ["", "missing"])
def test_no_data_says_how_to_get_it(tmp_path, name):
    with pytest.raises(UserError, match=r"rdd data download.*rdd data sample.*--data"):
        load_dataset(tmp_path / name)


def test_lists_overrule_the_rule_and_gaps_are_reported(tmp_path):
    files = official("China_Drone", dict.fromkeys("abc", voc())) | {
        "splits/train.txt": "a\ngone",
        "splits/val.txt": "b",
    }
    dataset = load_dataset(build(tmp_path, files), val_fraction=0.9, train_only_folders=["China_Drone"])
    assert [stems(dataset, split) for split in ("train", "val", "all")] == [["a"], ["b"], ["a", "b", "c"]]
    assert "1 images are in neither list" in dataset.summary()
    assert kinds(dataset) == [("train.txt", Kind.UNMATCHED_SPLIT_ENTRY)]


def test_train_only_folders(tmp_path):
    build(
        tmp_path, official("China_Drone", dict.fromkeys("abc", voc())) | official("Czech", dict.fromkeys("de", voc()))
    )
    dataset = load_dataset(tmp_path, train_only_folders=["China_Drone", "Norway"])
    assert ([image.folder for image in dataset.images("val")], len(dataset.images("train"))) == (["Czech"], 4)


FILES = {
    "a.jpg": None, "b.png": None, "b.jpg": b"", "a.xml": voc(voc_object(box=(-5, 9, 900, 30))), "b.xml": voc(),
    "a.txt": f"0 {YOLO_BOX}", "b.txt": b"\xff", "classes.txt": "D00", "train.txt": "a\n../b.jpg\n/", "val.txt": "b",
    "data.yaml": "names: [D00]\ntrain: [train, {a: b}]\nval: val.txt", "val.json": coco("a.jpg", ""), "c.xml": "<",
}  # fmt: skip
FOLDERS = ["", "train/", "val/images/", "val/labels/", "splits/"]


@settings(max_examples=80, derandomize=True, database=None, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(FOLDERS), st.sampled_from(list(FILES))), min_size=6, max_size=20))
@pytest.mark.slow
def test_any_tree_gives_sound_data_or_a_one_line_error(tmp_path_factory, chosen):
    root = build(tmp_path_factory.mktemp("tree"), {folder + name: FILES[name] for folder, name in chosen})
    try:
        dataset = load_dataset(root)
        assert str(root) in dataset.summary()
        for image in dataset.images():
            boxes = image.truth.boxes
            assert (boxes >= 0).all() and (boxes <= (80, 40, 80, 40)).all() and (boxes[:, 2:] > boxes[:, :2]).all()
        dataset.require_trainable()
    except UserError as error:
        assert str(root) in str(error) and "\n" not in str(error)


@needs_shared
def test_real_rdd2022_equals_a_plain_reading():
    dataset = load_dataset(SHARED / "RDD2022")
    assert dataset.box_counts == {"D00": 2321, "D10": 1146, "D20": 489, "D40": 258}
    assert stems(dataset, "val") == sorted((SHARED / "RDD2022/splits/val.txt").read_text().split())
    for image in dataset.images("val"):
        root = ElementTree.parse(image.path.parents[1] / f"annotations/xmls/{image.path.stem}.xml")
        objects = [each for each in root.iter("object") if each.findtext("name") in dataset.classes]
        boxes = [
            [float(each.findtext(f"bndbox/{tag}")) for tag in ("xmin", "ymin", "xmax", "ymax")] for each in objects
        ]
        np.testing.assert_array_equal(image.truth.boxes, np.reshape(boxes, (-1, 4)))


@needs_shared
def test_real_roboflow_export():
    dataset = load_dataset(SHARED / "pothole")
    assert (len(dataset.images("train")), len(dataset.images("val")), dataset.box_counts["D40"]) == (180, 30, 545)
    assert dataset.findings.problems == []


def test_a_narrower_name_counts_as_its_class_unless_it_is_one(tmp_path):
    build(tmp_path, {"a.jpg": None, "a.xml": voc(voc_object("small pothole"), voc_object("large pothole"))})
    assert load_dataset(tmp_path).box_counts["D40"] == 2
    assert "1 labels called 'small pothole', read as D40" in load_dataset(tmp_path).summary()
    assert load_dataset(tmp_path, ["pothole", "small pothole"]).box_counts == {"pothole": 1, "small pothole": 1}
    assert load_dataset(tmp_path, None).classes == ("large pothole", "small pothole")
    assert load_dataset(tmp_path, aliases={"small pothole": "minor pothole"}).box_counts["D40"] == 1
