import json
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from pycocotools.coco import COCO

from data_builders import BOX, SHARED, boxes_of, build, needs_shared, official, picture, snapshot, voc, voc_object
from rdd.data.convert import convert_dataset, convert_predictions
from rdd.data.dataset import load_dataset
from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.images import read_image
from rdd.io.predictions import write_jsonl
from survey.simulation import write_video

each_format = pytest.mark.parametrize("to", ["voc", "yolo", "coco"])


def assert_same(first, second):
    before, after = (
        sorted(each.images(), key=lambda image: (image.folder, image.path.name)) for each in (first, second)
    )
    assert second.findings.problems == []
    for one, other in zip(before, after, strict=True):
        assert (one.folder, one.splits, one.truth.names) == (other.folder, other.splits, other.truth.names)
        assert one.path.read_bytes() == other.path.read_bytes()
        np.testing.assert_allclose(one.truth.boxes, other.truth.boxes, atol=0.01, rtol=0)


@each_format
def test_boxes_classes_folders_and_splits_survive(tmp_path, to):
    odd = voc(voc_object("no", (0.125, 1.333, 79.99, 2.5)), voc_object("a &amp; &lt;b&gt;: 裂"), voc_object("Repair"))
    files = official("north", {"a": odd, "b.v2": voc(""), "c": voc(), "d": voc()})
    files |= official("south", {"a": voc(voc_object("D40"))}) | official("Czech", {"Czech_000001": voc()})
    files |= {"splits/train.txt": "north/train/images/a.jpg\nb.v2", "splits/test.txt": "c"}
    files |= {"splits/val.txt": "south/train/images/a.jpg\nCzech_000001"}
    source, _ = convert_dataset(build(tmp_path / "in", files), to, tmp_path / "there")
    assert [image.splits for image in source.images()] == [("val",), ("train",), ("train",), ("test",), (), ("val",)]
    convert_dataset(tmp_path / "there", "voc", tmp_path / "back")
    for name in ("there", "back"):
        assert_same(source, load_dataset(tmp_path / name, None))


def test_a_root_inside_an_ignored_folder_stays_readable(tmp_path):
    root = build(tmp_path / "work_dirs/data", {"a.jpg": None, "a.xml": voc()})
    convert_dataset(root, "voc", tmp_path / "out")
    assert boxes_of(load_dataset(tmp_path / "out").images()[0].truth) == [("D00", BOX)]


@needs_shared
@each_format
def test_real_data_survives(tmp_path, to):
    for name in ("pothole", "large"):
        source, _ = convert_dataset(SHARED / name, to, tmp_path / name)
        assert_same(source, load_dataset(tmp_path / name, None))


def test_other_readers_understand_the_files(tmp_path):
    build(tmp_path / "in", official("Czech", {"Czech_000001": voc(voc_object("D20"))}))
    for to in ("voc", "yolo", "coco"):
        convert_dataset(tmp_path / "in", to, tmp_path / to)
    index = COCO(tmp_path / "coco/annotations/instances_train.json")
    (annotation,) = index.loadAnns(index.getAnnIds(catIds=index.getCatIds(catNms=["D20"])))
    assert annotation["bbox"] == [8, 10, 32, 20]
    assert (tmp_path / "coco/images/train" / index.imgs[annotation["image_id"]]["file_name"]).is_file()
    assert np.loadtxt(tmp_path / "yolo/labels/train/Czech_000001.txt").tolist() == [2, 0.3, 0.5, 0.4, 0.5]
    assert yaml.safe_load((tmp_path / "yolo/data.yaml").read_text())["names"] == ["D00", "D10", "D20", "D40"]
    corners = ElementTree.parse(tmp_path / "voc/Annotations/Czech_000001.xml").find("object/bndbox")
    assert {each.tag: each.text for each in corners} == {"xmin": "8", "ymin": "10", "xmax": "40", "ymax": "30"}


@each_format
def test_namesakes_do_not_overwrite_each_other(tmp_path, to):
    names = {"train/a": "D00", "train/a_2": "D10", "valid/a": "D40"}
    build(tmp_path / "in", {f"{name}.jpg": None for name in names})
    build(tmp_path / "in", {f"{name}.xml": voc(voc_object(label)) for name, label in names.items()})
    source, done = convert_dataset(tmp_path / "in", to, tmp_path / "out")
    assert done.renamed == 1
    before, after = (
        {image.path.read_bytes(): (image.splits, image.truth.names) for image in dataset.images()}
        for dataset in (source, load_dataset(tmp_path / "out"))
    )
    assert len(after) == 3 and after == before


@pytest.mark.parametrize(
    ("out", "message"), [("taken", "nothing is overwritten"), ("in/copy", "inside"), ("a.json", "folder")]
)
def test_nothing_is_overwritten(tmp_path, out, message):
    before = snapshot(build(tmp_path, {"in/a.jpg": None, "in/a.xml": voc(), "taken/notes.txt": "mine"}))
    with pytest.raises(UserError, match=message):
        convert_dataset(tmp_path / "in", "coco", tmp_path / out)
    assert snapshot(tmp_path) == before


def test_an_interrupted_conversion_leaves_nothing(tmp_path, monkeypatch):
    def disk_full(*_):
        raise OSError("No space left on device")

    before = snapshot(build(tmp_path, {"in/a.jpg": None, "in/a.xml": voc()}))
    monkeypatch.setattr("shutil.copyfile", disk_full)
    with pytest.raises(OSError, match="No space"):
        convert_dataset(tmp_path / "in", "voc", tmp_path / "out")
    assert snapshot(tmp_path) == before


def predictions(folder, width=80):
    found = [{"label": "D40", "score": 0.9, "box": BOX}, {"label": "D00", "score": 0.1, "box": [1, 1, 5, 5]}]
    lines = [
        {"image": image, "width": width, "height": 40, "detections": each}
        for image, each in (("photos/north/a.jpg", found), ("photos/south/a.jpg", []))
    ]
    return build(folder, {"found.jsonl": "\n".join(map(json.dumps, lines))}) / "found.jsonl"


@each_format
def test_predictions_become_model_labelled_data(tmp_path, to):
    build(tmp_path, {"photos/north/a.jpg": None, "photos/south/a.jpg": None})
    convert_predictions(predictions(tmp_path), to, tmp_path / "out", score_thr=0.5)
    dataset = load_dataset(tmp_path / "out")
    assert [(image.folder, boxes_of(image.truth)) for image in dataset.images()] == [
        ("north", [("D40", BOX)]),
        ("south", []),
    ]
    assert dataset.findings.problems == [] and not dataset.has_own_split
    marked = {"voc": "Annotations/north/a.xml", "yolo": "data.yaml", "coco": "annotations/instances_default.json"}
    assert "model-labelled" in (tmp_path / "out" / marked[to]).read_text()


def test_moved_and_resized_images(tmp_path):
    for folder in ("north", "south"):
        picture(tmp_path / "moved" / folder / "a.jpg")
    with pytest.raises(UserError, match="--images"):
        convert_predictions(predictions(tmp_path), "voc", tmp_path / "out")
    with pytest.raises(UserError, match="80 x 40 px, but its predictions are for 160 x 40"):
        convert_predictions(predictions(tmp_path, width=160), "voc", tmp_path / "out", images=tmp_path / "moved")
    assert convert_predictions(predictions(tmp_path), "voc", tmp_path / "out", images=tmp_path / "moved").boxes == 2


def test_a_set_of_one_class_stays_one(tmp_path):
    convert_dataset(
        build(tmp_path / "in", {"a.jpg": None, "a.xml": voc(voc_object("pothole"))}), "yolo", tmp_path / "out"
    )
    assert yaml.safe_load((tmp_path / "out/data.yaml").read_text())["names"] == ["D40"]
    assert next((tmp_path / "out/labels").rglob("a.txt")).read_text().startswith("0 ")


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_an_image_that_is_cut_short_is_named_and_not_copied(tmp_path, suffix):
    root = build(tmp_path / "in", {"a.jpg": None, "a.xml": voc(), f"b.{suffix}": None, "b.xml": voc()})
    (root / f"b.{suffix}").write_bytes((root / f"b.{suffix}").read_bytes()[:-40])
    _, done = convert_dataset(root, "voc", tmp_path / "out")
    assert (done.images, done.boxes) == (1, 1) and f"b.{suffix} is damaged" in str(done.unreadable[0])
    assert not list((tmp_path / "out").rglob("b.*"))


@pytest.mark.parametrize(("every", "frames"), [(1, [0, 10, 20]), (0, range(25))])
def test_a_videos_frames_are_pre_labelled(tmp_path, every, frames):
    pictures = [np.full((40, 160, 3), 10 * index, np.uint8) for index in range(25)]
    video = write_video(tmp_path / "a.mp4", np.arange(25) / 10, pictures)
    boxes = [[index, 5, index + 20, 30] for index in range(25)]
    found = (
        Detections(np.array([box], float), np.array([0]), np.array([0.9]), ("D40",), f"{video}#t={n / 10:.3f}", 160, 40)
        for n, box in enumerate(boxes)
    )
    write_jsonl(tmp_path / "found.jsonl", found)
    convert_predictions(tmp_path / "found.jsonl", "voc", tmp_path / "out", every=every)
    images = load_dataset(tmp_path / "out").labelled
    assert [image.truth.boxes.tolist() for image in images] == [[boxes[frame]] for frame in frames]
    assert [round(read_image(image.path).pixels.mean() / 10) for image in images] == list(frames)
