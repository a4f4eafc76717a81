"""Ultralytics' own boxes from its ONNX exports against ours, and its validation's predictions in `rdd compare`.

    python -m benchmarks.export.ultralytics_onnx PHOTOS...              # YOLO11n, YOLO26n and RT-DETR-l
    python -m benchmarks.export.ultralytics_onnx --val WEIGHTS.pt DATA  # a detector trained on DATA's classes

The three networks have random weights, with BatchNorm statistics from the photos, so that their scores differ. NMS is
off for them, since rounding would choose among their near ties. The trained detector is compared with NMS.
"""

import json
import os
import shutil
import sys
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_VERBOSE="False")

import cv2
import numpy as np
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from ultralytics import RTDETR, YOLO

import rdd
from rdd.cli import main as command

SIZE, BOXES = 320, 20


def exported(name, photos, **options):
    torch.manual_seed(0)
    model = (RTDETR if "detr" in name else YOLO)(f"{name}.yaml")
    for layer in model.model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.data.fill_(0.3)  # or rounding errors grow from layer to layer
        if isinstance(layer, torch.nn.Conv2d) and layer.bias is not None:
            layer.bias.data.clamp_(min=-4)
    pixels = np.stack([cv2.resize(cv2.imread(photo), (SIZE, SIZE))[..., ::-1] for photo in photos])
    with torch.no_grad():
        model.model.train()(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255)
    return type(model), model.export(format="onnx", imgsz=SIZE, simplify=False, **options)


def compare_boxes(photos):
    for name, options in (("yolo11n", {}), ("yolo26n", {}), ("yolo26n", {"nms": False}), ("rtdetr-l", {})):
        kind, path = exported(name, photos, **options)
        ours, theirs, errors = rdd.Predictor(path, score_thr=0.001, nms_iou=1), kind(path), []
        for photo, found in zip(photos, ours.predict(photos), strict=True):
            rows = theirs.predict(photo, conf=0.001, iou=1.0, imgsz=SIZE, device="cpu")[0].boxes.data.numpy()[:BOXES]
            boxes = rows[:, :4].clip(0, [found.width, found.height] * 2)
            for box, (score, label) in zip(boxes, rows[:, 4:], strict=True):
                alike = (found.labels == label) | (np.abs(found.scores - score) < 1e-5)  # two classes may tie
                if (box[2:] > box[:2]).all():  # we drop those that lie in the padding
                    errors.append(np.abs(found.boxes[alike] - box).max(axis=1).min(initial=np.inf))
        print(f"{name} {options}: its {len(errors)} best boxes are among ours, to {max(errors):.3f} px", flush=True)


def compare_validation(weights, data):
    for form in ("yolo", "coco"):
        with suppress(SystemExit):
            command(
                [
                    "data",
                    "convert",
                    data,
                    "--to",
                    form,
                    "--out",
                    form,
                    "--classes",
                    ",".join(YOLO(weights).names.values()),
                ]
            )
    path = YOLO(shutil.copy(weights, ".")).export(format="onnx", imgsz=SIZE, simplify=False)
    photos, errors = sorted(Path("yolo").rglob("*.jpg"))[::20], []
    for found in rdd.Predictor(path).predict(photos):
        boxes = YOLO(path).predict(found.image, imgsz=SIZE, device="cpu")[0].boxes.xyxy.numpy()
        errors += np.abs(found.boxes - boxes).max(axis=1).tolist()
    print(f"The same {len(errors)} boxes on {len(photos)} photos, to {max(errors):.3f} px")
    options = {"save_json": True, "save_txt": True, "save_conf": True, "plots": False, "workers": 0, "device": "cpu"}
    folder = YOLO(weights).val(data=next(Path("yolo").resolve().glob("*.yaml")), project=Path.cwd(), **options).save_dir
    truth = COCO(next(Path("coco").rglob("*val*.json")))
    images, classes = {Path(each["file_name"]).name: key for key, each in truth.imgs.items()}, sorted(truth.cats)
    results = [
        each | {"image_id": images[each["file_name"]], "category_id": classes[each["category_id"] - 1]}
        for each in json.loads((folder / "predictions.json").read_text())
    ]
    theirs = COCOeval(truth, truth.loadRes(results), "bbox")
    theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    print(f"pycocotools: mAP50 {theirs.stats[1]:.6f}, mAP50-95 {theirs.stats[0]:.6f}")
    for row in rdd.compare([folder / "predictions.json", folder / "labels"], data="yolo").records():
        print(f"{Path(row['Model']).name}: mAP50 {row['mAP50']:.6f}, mAP50-95 {row['mAP50-95']:.6f}")


if __name__ == "__main__":
    given = [os.path.abspath(each) for each in sys.argv[1:] if each != "--val"]
    with TemporaryDirectory() as scratch, chdir(scratch):
        compare_validation(*given) if "--val" in sys.argv else compare_boxes(given)
