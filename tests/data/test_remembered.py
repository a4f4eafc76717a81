import os
import time
from dataclasses import fields

import pytest

from data_builders import YOLO_BOX, build, official, picture, snapshot, voc, voc_object
from rdd.data import dataset as reading
from rdd.data import remembered
from rdd.data.dataset import load_dataset

FILES = {
    "classes.txt": "D00\nD10\n",
    **{f"data/images/{stem}.jpg": None for stem in ("a", "b", "c", "道")},
    **{f"data/labels/{stem}.txt": f"0 {YOLO_BOX}\n" for stem in ("a", "b", "道")},
}


@pytest.fixture
def reads(monkeypatch):
    """Grows with each dataset that is read from its files."""
    calls, read = [], reading._read
    monkeypatch.setattr(remembered, "LEAST_IMAGES", 0)
    monkeypatch.setattr(remembered, "SETTLED_SECONDS", -1)
    monkeypatch.setattr(reading, "_read", lambda *args: calls.append(args) or read(*args))
    return calls


def told(dataset):
    images = [(each.path, each.folder, each.splits, repr(each.truth)) for each in dataset.labelled]
    return {field.name: repr(getattr(dataset, field.name)) for field in fields(dataset)} | {"labelled": images}


def rewrite(path, text):
    """Neither its size nor its time of writing shows it."""
    if os.name == "nt":
        pytest.skip("Windows keeps no time of a file's last change beside its time of writing")
    before = path.stat()
    path.write_bytes(text.encode())
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def test_a_second_look_reads_nothing_and_tells_the_same(tmp_path, reads):
    odd = voc(voc_object("D00", (30, 5, 10, 20)), voc_object("Repair"), voc_object("D40", (1.25, 2, 900, 30)))
    labels = {"a": voc(), "b": odd, "c": voc("")}
    root = build(tmp_path, official("Czech", labels) | {"Czech/train/images/d.jpg": None})
    before = snapshot(root)
    first, second = load_dataset(root), load_dataset(root)
    assert len(reads) == 1 and first.findings.problems and first.findings.without_labels and first.skipped_labels
    assert told(second) == told(first) and second.summary() == first.summary()
    assert snapshot(root) == before


@pytest.mark.parametrize(
    "change",
    [
        lambda root: rewrite(root / "labels/a.txt", f"1 {YOLO_BOX}\n"),
        lambda root: rewrite(root.parent / "classes.txt", "D10\nD00\n"),
        lambda root: build(root, {"data.yaml": "names: [D20]"}),
        lambda root: build(root, {"labels/c.txt": f"0 {YOLO_BOX}\n"}),
        lambda root: build(root, {"splits/train.txt": "a\n", "splits/val.txt": "b\n"}),
        lambda root: picture(root / "images/a.jpg", (96, 200)),
        lambda root: (root / "labels/a.txt").unlink(),
        lambda root: (root / "images/c.jpg").rename(root / "images/d.jpg"),
    ],
)
def test_any_change_is_seen(tmp_path, reads, monkeypatch, change):
    root = build(tmp_path, FILES) / "data"
    earlier = told(load_dataset(root))
    time.sleep(0.02)  # a tick of the file system's clock
    change(root)
    later = told(load_dataset(root))
    monkeypatch.setattr(remembered, "LEAST_IMAGES", 100)
    assert earlier != later == told(load_dataset(root))


def test_other_options_are_read_anew(tmp_path, reads):
    root = build(tmp_path, FILES)
    options = [{}, {"classes": None}, {"aliases": {"kerb": "D40"}}, {"seed": 1}, {"val_fraction": 0.5}]
    for each in options * 2:
        load_dataset(root, **each)
    assert len(reads) == len(options)


def test_files_that_were_just_written_are_read_again(tmp_path, reads, monkeypatch):
    monkeypatch.setattr(remembered, "SETTLED_SECONDS", 3600)
    root = build(tmp_path, FILES)
    assert told(load_dataset(root)) == told(load_dataset(root)) and len(reads) == 2


def test_a_file_that_could_not_be_read_is_tried_again(tmp_path, reads):
    root = build(tmp_path, FILES | {"data/images/a.jpg": b"no picture"})
    assert told(load_dataset(root)) == told(load_dataset(root)) and len(reads) == 2
