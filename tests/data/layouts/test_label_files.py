import json
import math

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from data_builders import BOX, YOLO_BOX, build, coco, voc, voc_object
from rdd.data.layouts import coco as coco_layout
from rdd.data.layouts.documents import MAX_DATASET_LABEL_BYTES, MAX_IMAGE_LABEL_BYTES, BrokenLabels, read_json
from rdd.data.layouts.labels import Labels
from rdd.data.layouts.voc import format_voc, read_voc
from rdd.data.layouts.yolo import read_yolo
from rdd.data.layouts.yolo_names import read_names

seeded = settings(max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)


def read_coco(path):
    return coco_layout.read_coco(path, read_json(path))


def saved(folder, name, content):
    return build(folder, {name: content}) / name


def declared(encoding, name):
    return (f'<?xml version="1.0" encoding="{encoding}"?>\n' + voc(voc_object(name))).encode(encoding)


def polygon(points):
    return voc(f"<object><name>D00</name><polygon>{points}</polygon></object>")


PART = "<part><name>edge</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></part>"
ATTRIBUTE = "<attributes><attribute><name>rotation</name><value>{}</value></attribute></attributes>"
VOC_FORMS = {
    "byte-order mark": (voc().encode("utf-8-sig"), "D00", BOX),
    "CRLF and blank lines": (voc().replace("\n", "\r\n\r\n"), "D00", BOX),
    "Latin-1": (declared("ISO-8859-1", "fissure étroite"), "fissure étroite", BOX),
    "Shift JIS": (declared("Shift_JIS", "ひび割れ"), "ひび割れ", BOX),
    "GBK": (declared("GBK", "裂缝"), "裂缝", BOX),
    "UTF-16": (declared("UTF-16", "výtluk"), "výtluk", BOX),
    "decimals": (voc(voc_object(box=(8.25, " 10.5 ", "4e1", 30.75))), "D00", (8.25, 10.5, 40, 30.75)),
    "nested names": (voc(voc_object(extra=PART + ATTRIBUTE.format(0.0))), "D00", BOX),
    "rotated in CVAT": (voc(voc_object(extra=ATTRIBUTE.format(90))), "D00", (14, 4, 34, 36)),
    "difficult": (voc(voc_object(extra="<difficult>1</difficult>")), "D00", BOX),
    "comment": (voc(voc_object("<!-- sure -->D00")), "D00", BOX),
    "namespace": (voc().replace("<annotation>", '<annotation xmlns="urn:voc">'), "D00", BOX),
    "polygon": (polygon("<x1>8</x1><y1>20</y1><x2>40</x2><y2>10</y2><x3>30</x3><y3>30</y3>"), "D00", BOX),
    "points": (polygon("<pt><x>8</x><y>30</y></pt><pt><x>40</x><y>10</y></pt><pt><x>9</x><y>11</y></pt>"), "D00", BOX),
}


@pytest.mark.parametrize("form", VOC_FORMS)
def test_voc_forms(tmp_path, form):
    content, name, box = VOC_FORMS[form]
    labels = read_voc(saved(tmp_path, "a.xml", content))
    assert (labels.names, labels.boxes, labels.faults) == ([name], [pytest.approx(box)], [])


@pytest.mark.parametrize(
    "bad",
    [
        voc_object(box=("1,5", 2, 3, 4)),
        voc_object(box=("nan", 2, 3, 4)),
        voc_object(""),
        "<object><name>a</name></object>",
    ],
)
def test_a_bad_voc_object_costs_only_itself(tmp_path, bad):
    labels = read_voc(saved(tmp_path, "a.xml", voc(bad, voc_object())))
    assert labels.boxes == [BOX]
    assert [fault[:7] for fault in labels.faults] == ["line 4:"]


def test_entities_are_refused(tmp_path):
    secret = saved(tmp_path, "secret.txt", "hidden words")
    nested = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for entities in (f'<!ENTITY e0 "ha">{nested}', f'<!ENTITY e9 SYSTEM "{secret.as_uri()}">'):
        with pytest.raises(BrokenLabels, match=r"a\.xml.*are not allowed") as raised:
            read_voc(saved(tmp_path, "a.xml", f"<!DOCTYPE annotation [{entities}]>" + voc(voc_object("&e9;"))))
        assert "hidden words" not in str(raised.value)


@pytest.mark.parametrize(
    ("read", "limit", "stated"),
    [
        (read_voc, MAX_IMAGE_LABEL_BYTES, "2 MB"),
        (lambda path: read_yolo(path, None), MAX_IMAGE_LABEL_BYTES, "2 MB"),
        (read_names, MAX_IMAGE_LABEL_BYTES, "2 MB"),
        (read_coco, MAX_DATASET_LABEL_BYTES, "256 MB"),
    ],
)
def test_oversized_files_are_refused(tmp_path, read, limit, stated):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(limit + 1)
    with pytest.raises(BrokenLabels, match=f"over the limit of {stated}"):
        read(tmp_path / "big")


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff1 {YOLO_BOX}",
        f"\r\n1 {YOLO_BOX} \r\n\r\n",
        f"1.0\t{YOLO_BOX.replace(' ', '  ')}\n",
        "1 3e-1 .5 0.40 5.0E-01",
        f"1 {YOLO_BOX} 0.93",
        "1 0.1 0.5 0.5 0.25 0.4 0.75",
        "1 0.1 0.25 0.5 0.25 0.5 0.75 0.1 0.75 12",
    ],
)
def test_yolo_forms(tmp_path, text):
    labels = read_yolo(saved(tmp_path, "a.txt", text), {0: "D40", 1: "D00"})
    assert (labels.names, labels.boxes, labels.faults) == (["D00"], [pytest.approx((0.1, 0.25, 0.5, 0.75))], [])


@pytest.mark.parametrize(
    "line", [f"2 {YOLO_BOX}", f"-1 {YOLO_BOX}", f"0.5 {YOLO_BOX}", "0 0,3 0,5 0,4 0,5", "0 0.3 0.5"]
)
def test_a_bad_yolo_line_costs_only_itself(tmp_path, line):
    labels = read_yolo(saved(tmp_path, "a.txt", f"0 {YOLO_BOX}\n{line}\n"), {0: "D40", 1: "D00"})
    assert labels.names == ["D40"]
    assert [fault[:7] for fault in labels.faults] == ["line 2:"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.yaml", "nc: 2\nnames: ['no', '00']"),
        ("data.yaml", "\ufeffnames:\r\n  1: 00\r\n  0: no\r\n"),
        ("classes.txt", "\ufeffno\r\n00 \r\n\r\n"),
    ],
)
def test_names_stay_text(tmp_path, name, text):
    assert read_names(saved(tmp_path, name, text)) == {0: "no", 1: "00"}


def test_label_studio_may_choose_its_numbers(tmp_path):
    notes = {"categories": [{"id": "3", "name": "D40"}, {"id": 0, "name": "D00"}]}
    build(tmp_path, {"classes.txt": "D40\nD00\n", "notes.json": notes})
    assert read_names(tmp_path / "classes.txt") == {3: "D40", 0: "D00"}


@pytest.mark.parametrize(
    ("change", "box"),
    [
        ({"bbox": ["8", 10.0, 32, 20], "category_id": "7", "image_id": 0.0}, BOX),
        ({"bbox": [], "segmentation": [[8, 20, 20, 10, 9, 21], [40, 30, 39, 29, 38, 30]]}, BOX),
        ({"iscrowd": 1, "segmentation": {"counts": [0, 4], "size": [40, 80]}}, BOX),
        ({"attributes": {"occluded": False, "rotation": 270.0}}, (14, 4, 34, 36)),
    ],
)
def test_coco_forms(tmp_path, change, box):
    content = coco("a.jpg")
    content["annotations"][0] |= change
    (labels,) = read_coco(saved(tmp_path, "a.json", json.dumps(content).encode("utf-8-sig"))).images
    assert (labels.names, labels.boxes, labels.faults) == (["D00"], [pytest.approx(box)], [])


def test_coco_annotations_without_an_image_or_a_category_are_named(tmp_path):
    content = coco("a.jpg", "b.jpg")
    content["annotations"][0]["image_id"], content["annotations"][1]["category_id"] = 9, 9
    read = read_coco(saved(tmp_path, "a.json", content))
    assert "annotation 1 is for image 9" in read.faults[0]
    assert "annotation 2: category 9 has no name" in read.images[1].faults[0]


def test_coco_ids_used_twice_are_refused(tmp_path):
    content = coco("a.jpg", "b.jpg")
    content["images"][1]["id"] = 0
    with pytest.raises(BrokenLabels, match="two `images` with the id 0"):
        read_coco(saved(tmp_path, "a.json", content))


def assert_data_or_clear_error(read, path):
    try:
        result = read(path)
    except BrokenLabels as error:
        assert str(error).startswith(f"{path}: ") and "\n" not in str(error)
        return
    if isinstance(result, dict):
        assert all(isinstance(number, int) and isinstance(name, str) for number, name in result.items())
        return
    for labels in [result] if isinstance(result, Labels) else result.images if result else []:
        assert len(labels.names) == len(labels.boxes) and all(name.strip() for name in labels.names)
        assert all(len(box) == 4 and all(map(math.isfinite, box)) for box in labels.boxes)


SAMPLES = {
    "a.xml": (read_voc, voc(voc_object(extra=ATTRIBUTE.format(5)))),
    "a.txt": (lambda path: read_yolo(path, {0: "D00"}), f"0 {YOLO_BOX}\n0 0.1 0.5 0.5 0.25 0.4 0.75\n"),
    "a.json": (read_coco, json.dumps(coco("a.jpg"))),
    "data.yaml": (read_names, "train: a\nnames:\n  0: D00\n  1: D10\n"),
    "classes.txt": (read_names, "D00\nD10\n"),
}
SPLICES = st.binary(max_size=6) | st.sampled_from([b"nan", b"1e999", b"-", b"&a;", b"[", b"*a", b"<a/>", b"9" * 5000])


@pytest.mark.parametrize("name", SAMPLES)
@seeded
@given(edits=st.lists(st.tuples(st.integers(0, 400), st.integers(0, 12), SPLICES), min_size=1, max_size=3))
def test_any_damage_gives_data_or_a_clear_error(tmp_path, name, edits):
    read, text = SAMPLES[name]
    content = bytearray(text.encode())
    for position, length, splice in edits:
        start = position % (len(content) + 1)
        content[start : start + length] = splice
    assert_data_or_clear_error(read, saved(tmp_path, name, bytes(content)))


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "7", "a\nb", "\ud800"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["id", "rotation"]), inner),
    max_leaves=6,
)


@settings(seeded, max_examples=25)
@given(value=ANY_JSON)
def test_any_value_in_any_coco_field_gives_data_or_a_clear_error(tmp_path, value):
    def fresh():
        content = coco("a.jpg", info={})
        content["annotations"][0] |= {"segmentation": [], "attributes": {}}
        return content

    for section, records in fresh().items():
        for key in (None, *(records[-1] if records else ())):
            content = fresh()
            (content if key is None else content[section][-1])[key or section] = value
            assert_data_or_clear_error(read_coco, saved(tmp_path, "a.json", content))


@seeded
@given(name=st.text("a<>&\"' é裂]", min_size=1).filter(str.strip), box=st.tuples(*[st.floats(0, 5000)] * 4))
def test_any_name_and_box_survive_voc(tmp_path, name, box):
    labels = read_voc(saved(tmp_path, "a.xml", format_voc(Labels([name], [box], "a.jpg", (5000, 5000)))))
    assert (labels.names, labels.boxes) == ([" ".join(name.split())], [pytest.approx(box, abs=0.001)])
