"""labelme, Supervisely and CVAT's XML, written after those tools' sources."""

import base64
import io
import math
import zlib

import pytest
from PIL import Image

from data_builders import BOX, boxes_of, build, kinds, stems
from rdd.data.dataset import load_dataset
from rdd.data.findings import Kind

CORNERS = [[8, 10], [40, 30]]
OUTLINE = [[8, 20], [20, 10], [40, 25], [30, 30]]
LEVEL, AROUND_LEVEL = [[8, 20], [40, 20]], (8, 15, 40, 25)
TURNED = (14, 4, 34, 36)


def labelme(*shapes, image="a.jpg"):
    listed = [{"label": "pothole", "points": points, "shape_type": kind, "flags": {}} for kind, points in shapes]
    return {"shapes": listed, "imagePath": image, "imageData": None, "imageWidth": 80, "imageHeight": 40}


def supervisely(*objects):
    return {"size": {"width": 80, "height": 40}, "objects": [{"classTitle": "pothole", **each} for each in objects]}


def figure(kind, points, **more):
    return {"geometryType": kind, "points": {"exterior": points, "interior": []}, **more}


def bitmap(pack):
    png = io.BytesIO()
    Image.new("1", (32, 20), 1).save(png, "PNG")
    return {
        "geometryType": "bitmap",
        "bitmap": {"origin": [8, 10], "data": base64.b64encode(pack(png.getvalue())).decode()},
    }


def cvat(*images):
    return f"<annotations><version>1.1</version><meta/>{''.join(images)}</annotations>"


def cvat_image(shape, more=""):
    return f'<image id="0" name="a.jpg" width="80" height="40" {more}><tag label="wet"/>{shape}</image>'


CVAT_BOX = '<box label="pothole" xtl="8" ytl="10" xbr="40.00" ybr="30"/>'
SHAPES = [
    ("a.json", labelme(("rectangle", [[40, 10], [8, 30]])), BOX),
    ("a.json", labelme(("polygon", OUTLINE)), BOX),
    ("a.json", labelme(("linestrip", OUTLINE)), BOX),
    ("a.json", labelme(("line", LEVEL)), AROUND_LEVEL),
    ("a.json", labelme(("line", [[79, 0], [79, 40]])), (74, 0, 80, 40)),
    ("a.json", labelme(("circle", [[20, 20], [17, 24]])), (15, 15, 25, 25)),
    ("renamed.json", labelme(("mask", CORNERS), image="..\\photos\\a.jpg"), BOX),
    ("ann/a.jpg.json", supervisely(figure("rectangle", CORNERS)), BOX),
    ("ann/a.json", supervisely(figure("polygon", OUTLINE)), BOX),
    ("ann/a.jpg.json", supervisely(figure("line", LEVEL)), AROUND_LEVEL),
    ("ann/a.jpg.json", supervisely(figure("oriented_bbox", CORNERS, angle=math.pi / 2)), TURNED),
    ("ann/a.jpg.json", supervisely(bitmap(zlib.compress)), BOX),
    ("ann/a.jpg.json", supervisely(bitmap(bytes)), BOX),
    *[
        ("annotations.xml", cvat(cvat_image(shape)), box)
        for shape, box in [
            (CVAT_BOX, BOX),
            (CVAT_BOX.replace("/>", ' rotation="90"/>'), TURNED),
            ('<polygon label="pothole" points="8,20;20.0,10;40,25;30,30"/>', BOX),
            ('<polyline label="pothole" points="8,20;40,20"/>', AROUND_LEVEL),
            ('<ellipse label="pothole" cx="24" cy="20" rx="16" ry="10" rotation="90"/>', TURNED),
            ('<mask label="pothole" rle="0, 640" left="8" top="10" width="32" height="20"/>', BOX),
        ]
    ],
]


@pytest.mark.parametrize(("name", "content", "box"), SHAPES)
def test_each_shape_becomes_the_box_around_it(tmp_path, name, content, box):
    dataset = load_dataset(build(tmp_path, {"img/a.jpg": None, name: content}))
    assert ([boxes_of(image.truth) for image in dataset.images()], kinds(dataset)) == ([[("D40", box)]], [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", labelme(("point", [[3, 4]]), ("rectangle", CORNERS))),
        ("a.json", labelme(("polygon", [1, 2, None]), ("rectangle", CORNERS))),
        ("a.jpg.json", supervisely(figure("point", [[3, 4]]), figure("rectangle", CORNERS))),
        ("a.jpg.json", supervisely(bitmap(lambda png: png[5:]), figure("rectangle", CORNERS))),
        ("all.xml", cvat(cvat_image('<points label="pothole" points="3,4"/>' + CVAT_BOX))),
    ],
)
def test_a_bad_shape_is_named_and_costs_only_itself(tmp_path, name, content):
    dataset = load_dataset(build(tmp_path, {"a.jpg": None, name: content}))
    assert (boxes_of(dataset.images()[0].truth), kinds(dataset)) == ([("D40", BOX)], [(name, Kind.UNREADABLE_BOX)])


def test_a_cut_file_costs_only_its_image(tmp_path):
    files = {f"{stem}.jpg": None for stem in "abc"} | {f"{stem}.json": labelme(("polygon", OUTLINE)) for stem in "ab"}
    dataset = load_dataset(build(tmp_path, files | {"c.json": '{"shapes": [', "test/d.jpg": None}))
    dataset.require_trainable()
    assert (stems(dataset, "all"), kinds(dataset)) == (["a", "b"], [("c.json", Kind.UNREADABLE_LABELS)])


def test_supervisely_test_images_without_objects_are_unlabelled(tmp_path):
    contents = {
        "train/{}/a": supervisely(figure("rectangle", CORNERS)),
        "train/{}/b": supervisely(),
        "test/{}/c": supervisely(),
    }
    files = {"meta.json": {"classes": []}}
    for name, content in contents.items():
        files |= {name.format("img") + ".jpg": None, name.format("ann") + ".jpg.json": content}
    dataset = load_dataset(build(tmp_path, files))
    assert (stems(dataset, "all"), kinds(dataset), dataset.formats) == (["a", "b"], [], "Supervisely")


def test_a_cvat_project_keeps_its_subsets_apart(tmp_path):
    content = cvat(cvat_image(CVAT_BOX, 'subset="Train"'), cvat_image("", 'subset="Validation"'))
    files = {"annotations.xml": content, "images/Train/a.jpg": None, "images/Validation/a.jpg": None}
    found = [(image.splits, len(image.truth)) for image in load_dataset(build(tmp_path, files)).images()]
    assert found == [(("train",), 1), (("val",), 0)]
