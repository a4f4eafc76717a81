"""Each tool's export, laid out as its documentation or source says."""

import sys

import pytest

from data_builders import BOX, YOLO_BOX, boxes_of, build, coco, kinds, official, stems, voc, voc_object
from rdd.data.dataset import load_dataset
from rdd.data.findings import Kind
from rdd.errors import UserError

# Class 1 is D00, which is class 0 for us: reading by position would fail.
LINE = f"1 {YOLO_BOX}\n"
NAMES = "pothole\nLongitudinal Crack\n"
YAML = "nc: 2\nnames: ['pothole', 'd00']\n"
PARENT = [{"id": 0, "name": "damage", "supercategory": "none"}, {"id": 7, "name": "D00", "supercategory": "damage"}]


def both(image: str, label: str, content: str, train="", val="") -> dict:
    """The files of image a (in `train`) and image b (in `val`), from patterns with {split} and {stem}."""
    places = [{"split": train, "stem": "a"}, {"split": val, "stem": "b"}]
    return {image.format(**each): None for each in places} | {label.format(**each): content for each in places}


UNSPLIT = {
    "official": official("Czech", {"a": voc(), "b": voc()}) | {"Czech/test/images/c.jpg": None},
    "LabelImg VOC": both("{stem}.jpg", "{stem}.xml", voc()),
    "LabelImg VOC, saved elsewhere": both("photos/{stem}.jpg", "my boxes/{stem}.xml", voc()),
    "LabelImg YOLO": both("{stem}.jpg", "{stem}.txt", LINE) | {"classes.txt": NAMES},
    "Label Studio VOC": both("images/{stem}.jpg", "Annotations/{stem}.xml", voc()),
    "Label Studio YOLO": both("images/{stem}.jpg", "labels/{stem}.txt", LINE)
    | {"classes.txt": NAMES, "notes.json": {"categories": [{"id": 0}, {"id": 1}], "info": {}}},
    "Label Studio COCO": {"images/a.jpg": None, "images/b.jpg": None}
    | {"result.json": coco("images\\a.jpg", "../../label-studio/media/upload/3/b.jpg")},
    "CVAT VOC task": both("JPEGImages/{stem}.PNG", "Annotations/{stem}.xml", voc())
    | {"ImageSets/Main/default.txt": "a\nb\n", "labelmap.txt": "# label:color_rgb:parts:actions\nD00:1,2,3::\n"},
    "CVAT YOLO task": both("obj_train_data/{stem}.jpg", "obj_train_data/{stem}.txt", LINE)
    | {"obj.names": NAMES, "train.txt": "data/obj_train_data/a.jpg\ndata/obj_train_data/b.jpg\n"},
    "CVAT COCO task": {"images/default/a.jpg": None, "images/default/b.jpg": None}
    | {"annotations/instances_default.json": coco("a.jpg", "b.jpg")}
    | {"annotations/image_info_default.json": coco("a.jpg", "b.jpg", annotations=[])},
    "other image types": {"a.webp": None, "b.TIF": None, "a.xml": voc(), "b.XML": voc()},
    "val is train in the YAML": both("images/{stem}.jpg", "labels/{stem}.txt", LINE)
    | {"data.yaml": YAML + "train: images\nval: images\n"},
    "a folder that only sounds like a split": both(
        "{split}/{stem}.jpg", "{split}/{stem}.xml", voc(), "train_station", "Val_Verde"
    ),
}
SPLIT = {
    "official with lists": official("Czech", {"a": voc(), "b": voc()})
    | {"splits/train.txt": "\ufeffa\r\n\r\n", "splits/val.txt": " b.jpg "},
    "lists over folders": both("{split}/{stem}.jpg", "{split}/{stem}.xml", voc(), "valid", "train")
    | {"splits/train.txt": "a", "splits/val.txt": "b"},
    "Roboflow VOC": both("{split}/{stem}.jpg", "{split}/{stem}.xml", voc(), "train", "valid")
    | {"README.roboflow.txt": "Road damage - v2\n2 images\n"},
    "Roboflow YOLO": both("{split}/images/{stem}.jpg", "{split}/labels/{stem}.txt", LINE, "train", "valid")
    | {"data.yaml": YAML + "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"},
    "Roboflow Darknet": both("{split}/{stem}.jpg", "{split}/{stem}.txt", LINE, "train", "valid")
    | {"train/_darknet.labels": NAMES, "valid/_darknet.labels": NAMES},
    "Roboflow COCO": {"train/a.jpg": None, "train/_annotations.coco.json": coco("a.jpg", categories=PARENT)}
    | {"valid/b.jpg": None, "valid/_annotations.coco.json": coco("b.jpg", categories=PARENT)},
    "CVAT VOC project": both("JPEGImages/{stem}.jpg", "Annotations/{stem}.xml", voc())
    | {"ImageSets/Main/Train.txt": "a\n", "ImageSets/Main/Validation.txt": "b\n", "ImageSets/Action/Train.txt": "b 1"},
    "CVAT YOLO project": both("obj_{split}_data/{stem}.jpg", "obj_{split}_data/{stem}.txt", LINE, "train", "valid")
    | {"obj.names": NAMES, "train.txt": "data/obj_train_data/a.jpg", "valid.txt": "data/obj_valid_data/b.jpg"},
    "CVAT Ultralytics": both("images/{split}/{stem}.jpg", "labels/{split}/{stem}.txt", LINE, "Train", "Validation")
    | {"data.yaml": "Train: Train.txt\nValidation: Validation.txt\nnames:\n  0: D40\n  1: D00\npath: .\n"}
    | {"Train.txt": "data/images/Train/a.jpg", "Validation.txt": "data/images/Validation/b.jpg"},
    "CVAT COCO project": {"images/Train/a.jpg": None, "annotations/instances_Train.json": coco("a.jpg")}
    | {"images/Validation/b.jpg": None, "annotations/instances_Validation.json": coco("b.jpg")},
    "COCO with one image folder": {"images/a.jpg": None, "images/b.jpg": None, "all.json": coco("a.jpg", "b.jpg")}
    | {"rdd_train.json": coco("a.jpg"), "rdd_val.json": coco("b.jpg")},
    "re-pack, split first": both("{split}/images/{stem}.jpg", "{split}/labels/{stem}.txt", LINE, "train", "val")
    | {"classes.txt": NAMES},
    "re-pack, images first": both("images/{split}/{stem}.jpg", "labels/{split}/{stem}.txt", LINE, "train", "val")
    | {"rdd2022.yaml": YAML + "path: /kaggle/input\ntrain: images/train\nval: images/val\n", "hyp.yaml": "lr0: ["},
    "re-pack by country": both("{split}/images/{stem}.jpg", "{split}/labels/{stem}.txt", LINE, "Japan", "India")
    | {"data.yaml": YAML + "train: [/mnt/rdd/Japan/images]\nval: C:\\rdd\\India\\images\n"},
    "re-pack with lists": both("images/{stem}.jpg", "labels/{stem}.txt", LINE)
    | {
        "data.yaml": YAML + "train: fit.txt\nval: hold.txt\n",
        "fit.txt": "./images/a.jpg",
        "hold.txt": "./images/b.jpg",
    },
}
LITTER = {"Thumbs.db": b"\0", "._a.jpg": b"\0\5", "._a.xml": b"\0\5", "._classes.txt": b"\xff", ".DS_Store": b"\0"}


@pytest.mark.parametrize("wrapper", ["", "export (1)/train"], ids=["plain", "unzipped with litter"])
@pytest.mark.parametrize("layout", [*UNSPLIT, *SPLIT])
def test_exports_read_as_clean(tmp_path, layout, wrapper):
    build(tmp_path / wrapper, (UNSPLIT | SPLIT)[layout])
    if wrapper:
        for folder in {path.parent for path in tmp_path.rglob("*")}:
            build(folder, LITTER)
        build(tmp_path, {"__MACOSX/a.xml": b"\0"})
    dataset = load_dataset(tmp_path)
    assert stems(dataset, "all") == ["a", "b"]
    assert [boxes_of(image.truth) for image in dataset.images()] == [[("D00", BOX)]] * 2
    assert dataset.findings.problems == [] and not dataset.skipped_labels
    assert dataset.has_own_split == (layout in SPLIT)
    if layout in SPLIT:
        assert (stems(dataset, "train"), stems(dataset, "val")) == (["a"], ["b"])


@pytest.mark.parametrize("size", [(0, 0), (600, 600), ("", ""), None])
def test_the_image_decides_its_size(tmp_path, size):
    dataset = load_dataset(build(tmp_path, {"a.jpg": None, "a.xml": voc(size=size)}))
    truth = dataset.images()[0].truth
    assert (truth.width, truth.height, boxes_of(truth), kinds(dataset)) == (80, 40, [("D00", BOX)], [])
    assert ("wrong image size" in dataset.summary()) == (size == (600, 600))


def test_a_stale_name_inside_does_not_mislead_and_a_renamed_file_still_finds_its_image(tmp_path):
    files = {"a.jpg": None, "a.xml": voc(filename="b.jpg"), "b.png": None}
    files["old.xml"] = voc(voc_object("D10"), filename="C:\\photos\\b.png")
    dataset = load_dataset(build(tmp_path, files))
    assert [(image.path.name, image.truth.names) for image in dataset.images()] == [
        ("a.jpg", ["D00"]),
        ("b.png", ["D10"]),
    ]


@pytest.mark.parametrize(
    "labels",
    [
        {"Annotations/north/a.xml": voc(), "Annotations/south/a.xml": voc(voc_object("D40"))},
        {"labels/north/a.txt": LINE, "labels/south/a.txt": f"0 {YOLO_BOX}", "classes.txt": NAMES},
        {"one.json": coco("north/a.jpg"), "two.json": coco("south/a.jpg", name="D40")},
    ],
)
def test_one_name_in_two_folders(tmp_path, labels):
    dataset = load_dataset(build(tmp_path, {"images/north/a.jpg": None, "images/south/a.jpg": None, **labels}))
    assert [(image.folder, image.truth.names) for image in dataset.images()] == [("north", ["D00"]), ("south", ["D40"])]


def test_one_name_on_both_sides_of_a_coco_split(tmp_path):
    files = {"train2017/a.jpg": None, "annotations/instances_train2017.json": coco("a.jpg")}
    files |= {"val2017/a.jpg": None, "annotations/instances_val2017.json": coco("a.jpg", name="D40")}
    (image,) = load_dataset(build(tmp_path, files)).images("val")
    assert (image.path.parent.name, image.truth.names) == ("val2017", ["D40"])


@pytest.mark.parametrize(
    "labels",
    [
        {"train/labels/a.xml": voc(), "train/labels/b.xml": voc()},
        {"train/_annotations.coco.json": coco("a.jpg", "b.jpg")},
        {"annotations/instances_train.json": coco("a.jpg", "b.jpg")},
        {"result.json": coco("train/images/a.jpg", "train/images/b.jpg")},
    ],
)
def test_labels_whose_image_is_gone_do_not_take_a_namesake(tmp_path, labels):
    dataset = load_dataset(build(tmp_path, {"train/images/b.jpg": None, "test/images/a.jpg": None, **labels}))
    assert stems(dataset, "all") == ["b"]
    assert [kind for _, kind in kinds(dataset)] == [Kind.UNMATCHED_LABELS]


def test_labels_that_fit_two_images_are_not_guessed(tmp_path):
    files = {"a.jpg": None, "a.png": None, "a.xml": voc(filename="a.png"), "b.jpg": None, "b.png": None, "b.xml": voc()}
    dataset = load_dataset(build(tmp_path, files))
    assert [image.path.name for image in dataset.images()] == ["a.png"]
    assert kinds(dataset) == [("a.jpg", Kind.UNMATCHED_IMAGE), ("b.xml", Kind.UNMATCHED_LABELS)]


def test_a_re_pack_keeps_its_countries_backgrounds_and_test_set(tmp_path):
    files = {"classes.txt": NAMES, "train/images/Czech_000002.jpg": None}
    for split, stem in (("train", "China_Drone_000001"), ("val", "United_States_000001"), ("test", "Japan_000001")):
        files |= {f"{split}/images/{stem}.jpg": None, f"{split}/labels/{stem}.txt": LINE}
    dataset = load_dataset(build(tmp_path / "RDD_SPLIT", files).parent)
    assert [(image.country, image.splits, len(image.truth)) for image in dataset.images()] == [
        ("Japan", ("test",), 1),
        ("China", ("train",), 1),
        ("Czech", ("train",), 0),
        ("United_States", ("val",), 1),
    ]


def test_a_test_set_stays_out_when_the_rule_splits_the_rest(tmp_path):
    files = {
        f"{name}.{suffix}": content
        for name in ("train/a", "train/b", "test/c")
        for suffix, content in (("jpg", None), ("xml", voc()))
    }
    dataset = load_dataset(build(tmp_path, files))
    assert (len(dataset.images("train")), len(dataset.images("val")), stems(dataset, "test")) == (1, 1, ["c"])


def test_voc_is_read_where_a_converter_left_yolo_beside_it(tmp_path):
    dataset = load_dataset(
        build(tmp_path, official("Czech", {"a": voc()}) | {"Czech/train/labels/a.txt": "3 .5 .5 1 1"})
    )
    assert boxes_of(dataset.images()[0].truth) == [("D00", BOX)]
    assert "1 label files not used" in dataset.summary()


def test_each_export_has_its_own_numbers(tmp_path):
    for folder, names in (("one", "D00\nD10"), ("two", "D10\nD20")):
        build(tmp_path / folder, {"a.jpg": None, "a.txt": LINE, "classes.txt": names})
    assert [image.truth.names for image in load_dataset(tmp_path).images()] == [["D10"], ["D20"]]


def test_the_root_may_be_the_yaml_or_one_split(tmp_path):
    build(tmp_path, SPLIT["Roboflow YOLO"])
    assert stems(load_dataset(tmp_path / "data.yaml"), "all") == ["a", "b"]
    assert [image.truth.names for image in load_dataset(tmp_path / "valid").images()] == [["D00"]]


@pytest.mark.skipif(sys.platform == "win32", reason="links need privileges there, and Wine makes none")
def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    build(tmp_path / "disk", official("Czech", {"a": voc()}))
    (tmp_path / "root").mkdir()
    (tmp_path / "root/Czech").symlink_to(tmp_path / "disk/Czech")
    (tmp_path / "disk/Czech/again").symlink_to(tmp_path / "root")
    assert [image.path for image in load_dataset(tmp_path / "root").images()] == [
        tmp_path / "root/Czech/train/images/a.jpg"
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.txt": LINE}, "classes as numbers.*classes.txt"),
        ({"a.txt": LINE, "data.yaml": "nc: 2"}, "classes as numbers.*classes.txt"),
        ({"a.txt": LINE, "data.yaml": "names: [a"}, "data.yaml: is not valid YAML"),
        ({"a.txt": LINE, "data.yaml": YAML, "classes.txt": "D00\nD40"}, "number the classes differently"),
        ({"annotations.xml": "<dataset><image/></dataset>"}, "export it as Pascal VOC, YOLO or COCO"),
        ({"annotations.xml": "<annotations><track/></annotations>"}, 'export it as "CVAT for images"'),
        ({"a.txt": LINE, "classes.txt": "D00\n\nD40"}, "line 2 is blank.*'D40'"),
        ({"a.txt": LINE, "classes.txt": "# cracks\nD00\nD10"}, "line 1 is a comment"),
        ({"a.txt": LINE, "classes.txt": "1: D00\n2: D10"}, "line 1 is class 0"),
        ({"a.json": {"regions": []}}, "1 images but no labels"),
    ],
)
def test_what_cannot_be_read_says_what_to_do(tmp_path, files, message):
    with pytest.raises(UserError, match=message):
        load_dataset(build(tmp_path, {"a.jpg": None, **files}))


@pytest.mark.parametrize("part", ["", "Czech/test", "Czech/test/images"])
def test_a_folder_of_test_images_says_what_to_do(tmp_path, part):
    with pytest.raises(UserError, match=r"only 1 test images.*rdd predict"):
        load_dataset(build(tmp_path, {"Czech/test/images/a.jpg": None}) / part)


@pytest.mark.parametrize("labels", ["xml", "json"])
def test_many_namesakes_each_find_their_own_labels(tmp_path, labels):
    files = {}
    for trip in range(1, 21):
        files[f"photos/trip_{trip}/images/frame.jpg"] = None
        box = (trip, 10, 40, 30)
        if labels == "xml":
            files[f"drawn/trip_{trip}/frame.xml"] = voc(voc_object(box=box))
        else:
            files[f"photos/trip_{trip}/boxes.json"] = coco("frame.jpg", box=box)
    dataset = load_dataset(build(tmp_path, files))
    assert dataset.findings.problems == []
    assert {image.folder: image.truth.boxes[0, 0] for image in dataset.images()} == {
        f"trip_{n}": n for n in range(1, 21)
    }
