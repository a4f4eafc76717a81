"""A model's figures on each kind of view, as the model card gives them.

    python -m benchmarks.bundled.model_card RDD2022 POTHOLE_VAL [--model FILE] [--img-size N ...] [--wide]

With `--wide`, the windscreen views are also scored as simulated 16:9 frames: mirrored outwards, and cut to a band.
"""

import argparse
from dataclasses import replace

import numpy as np

from rdd import Predictor
from rdd.data.dataset import load_dataset
from rdd.io.images import read_image
from rdd.scoring import score

VIEWS = {"China and Czechia": ("China", "Czech"), "India and Japan": ("India", "Japan")}
WINDSCREEN = ("Czech", "India", "Japan")
MAP_THRESHOLD = 0.001


def as_frame(truth, cut):
    """The picture as a 16:9 frame, and its labels."""
    from rdd.plugin.transforms.boxes import clip_to
    from rdd.plugin.transforms.camera import WIDE, widened

    pixels = read_image(truth.image).pixels
    if cut:
        top = truth.height - round(truth.width / WIDE)
        boxes, labels = clip_to((0, top, truth.width, truth.height), truth.boxes, truth.labels)
        pixels, boxes = np.ascontiguousarray(pixels[top:]), boxes - (0, top) * 2
    else:
        pixels, boxes, labels = widened(pixels, truth.boxes, truth.labels)
    return pixels, replace(truth, boxes=boxes, labels=labels, width=pixels.shape[1], height=pixels.shape[0])


def show(name, pairs, threshold, by_class=False):
    found, truths = zip(*pairs, strict=True)
    figures = score(found, truths, ["all"] * len(truths), threshold).to_dict()
    for label, row in ({name: figures} | (figures["per_class"] if by_class else {})).items():
        cells = " | ".join(f"{row[key]:.3f}" for key in ("map50", "map50_95", "f1", "precision", "recall"))
        best = score(found, truths, ["all"] * len(truths)).best_score_thr if label == name else float("nan")
        print(f"| {label} | {len(truths)} | {row['boxes']} | {cells} | {best:.2f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("potholes")
    parser.add_argument("--model")
    parser.add_argument("--img-size", type=int, nargs="*", default=[None])
    parser.add_argument("--nms-iou", type=float)
    parser.add_argument("--wide", action="store_true")
    args = parser.parse_args()
    images = load_dataset(args.data).images("val") + load_dataset(args.potholes).images("all")
    threshold = Predictor(args.model).score_thr
    for size in args.img_size:
        settings = {"img_size": size, "nms_iou": args.nms_iou, "precision": "fp32", "multi_label": True}
        predictor = Predictor(args.model, score_thr=MAP_THRESHOLD, **settings)
        print(f"At {predictor.img_size} px and score {threshold:.3f}")
        print("| View | Images | Boxes | mAP50 | mAP50-95 | F1 | Precision | Recall | Best threshold |")
        rows = list(zip(images, predictor.predict([image.path for image in images]), strict=True))
        known = [country for countries in VIEWS.values() for country in countries]
        for name, countries in (VIEWS | {country: (country,) for country in known}).items():
            show(name, [(found, image.truth) for image, found in rows if image.country in countries], threshold)
        show("Potholes", [(found, image.truth) for image, found in rows if image.country not in known], threshold)
        show("RDD2022", [(found, image.truth) for image, found in rows if image.country in known], threshold, True)
        if args.wide:
            truths = [image.truth for image in images if image.country in WINDSCREEN]
            show(
                "Windscreen", [(found, image.truth) for image, found in rows if image.country in WINDSCREEN], threshold
            )
            for name, cut in (("16:9, mirrored", False), ("16:9, cut", True)):
                frames, labels = zip(*(as_frame(truth, cut) for truth in truths), strict=True)
                show(name, zip(predictor.predict(frames), labels, strict=True), threshold)


if __name__ == "__main__":
    main()
