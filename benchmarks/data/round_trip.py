"""Converts a dataset to each format and back to VOC, then compares the boxes and the scores.

python -m benchmarks.data.round_trip data/RDD2022
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from rdd.data.convert import convert_dataset
from rdd.data.dataset import LabelledImage, load_dataset
from rdd.detections import Detections
from rdd.scoring.report import score


def by_name(root: Path) -> list[LabelledImage]:
    return sorted(load_dataset(root, classes=None).images(), key=lambda image: (image.folder, image.path.name))


def shaken(truth: Detections, rng: np.random.Generator) -> Detections:
    """Made-up predictions: the labels with each side moved, so that their overlaps spread over all thresholds."""
    sides = np.tile(truth.boxes[:, 2:] - truth.boxes[:, :2], 2)
    return replace(truth, boxes=truth.boxes + rng.normal(0, 0.12, sides.shape) * sides, scores=rng.random(len(truth)))


def metrics(predictions: list[Detections], images: list[LabelledImage]) -> np.ndarray:
    overall = score(predictions, [image.truth for image in images], [image.country for image in images]).overall
    return np.array([overall.f1, overall.map50, overall.map50_95])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    original, rng = by_name(data), np.random.default_rng(0)
    predictions = [shaken(image.truth, rng) for image in original]
    expected = metrics(predictions, original)
    boxes = sum(len(image.truth) for image in original)
    print(f"{len(original):,} images, {boxes:,} boxes; F1, mAP50, mAP50-95: {expected.round(4)}")
    for to in ("voc", "yolo", "coco"):
        with tempfile.TemporaryDirectory() as scratch:
            there, back = Path(scratch, "there"), Path(scratch, "back")
            convert_dataset(data, to, there)
            convert_dataset(there, "voc", back)
            for step, images in ((f"to {to}", by_name(there)), ("and back", by_name(back))):
                pairs = list(zip(original, images, strict=True))
                assert all((a.folder, a.splits, a.truth.names) == (b.folder, b.splits, b.truth.names) for a, b in pairs)
                moved = max(abs(a.truth.boxes - b.truth.boxes).max(initial=0) for a, b in pairs)
                changed = abs(metrics(predictions, images) - expected).max()
                print(f"{step:>8}: corners move by at most {moved:.1e} px, scores by {changed:.1e}", flush=True)


if __name__ == "__main__":
    main()
