"""Precision and recall of each `--large` choice on 4K photos, at the model's own threshold.

    python -m benchmarks.speed.large_images DATA [--close-ups DIR] [--real DIR] [--model MODEL] [--images 24]

DATA is RDD2022 or a part of it. Its validation images are enlarged, or laid out six to a picture, so those rows are
simulated. `--close-ups` adds a dataset to China's views from above. `--real` is a set of large photos.
Images of these kinds also served to choose the constants of `auto`.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from benchmarks.prediction.simulated import canvases, enlarged, widescreen

from rdd import Predictor
from rdd.data.dataset import load_dataset
from rdd.detections import Detections
from rdd.scoring import score

WIDTH = 3840
COLUMNS, ROWS = 3, 2


def sample(truths: list[Detections], count: int) -> list[Detections]:
    return [truths[index] for index in np.random.default_rng(0).permutation(len(truths))[:count]]


def touched(found: Detections, truth: Detections) -> int:
    """Labelled boxes that hold the centre of a found one: a long crack is seldom boxed alike twice."""
    centres = (found.boxes[:, None, :2] + found.boxes[:, None, 2:]) / 2
    return int(((centres >= truth.boxes[:, :2]) & (centres <= truth.boxes[:, 2:])).all(axis=2).any(axis=0).sum())


def measure(title: str, truths: list[Detections], model: str | None) -> None:
    print(f"{title}: {len(truths)} images, {sum(map(len, truths))} boxes")
    for large in ("resize", "auto", "tile"):
        predictor, start = Predictor(model, large=large), time.process_time()
        found = list(predictor.predict(truth.image for truth in truths))
        cost = (time.process_time() - start) / len(truths)
        result = score(found, truths, [""] * len(truths), predictor.score_thr).overall
        figures = f"precision {result.precision:.2f}  recall {result.recall:.2f}  F1 {result.f1:.2f}"
        counts = f"{sum(map(len, found)):3} found, {sum(map(touched, found, truths)):3} touched"
        print(f"  {large:8}{figures}  {counts}  {cost:.2f} s an image", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--close-ups")
    parser.add_argument("--real")
    parser.add_argument("--model", help="Default: the bundled one.")
    parser.add_argument("--images", type=int, default=24, help="In each enlarged set.")
    args = parser.parse_args()
    images = load_dataset(args.data).images("val")
    others = [image.truth for image in load_dataset(args.close_ups).images()] if args.close_ups else []
    close = sample(others, args.images // 3)
    close += sample([image.truth for image in images if image.country == "China"], args.images - len(close))
    roads = sample([image.truth for image in images if image.country != "China" and len(image.truth)], 3 * args.images)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for title, truths in (("Close-ups", close), ("Windscreen views", roads[: args.images])):
            measure(f"{title}, enlarged", list(enlarged(widescreen(truths, folder), folder, WIDTH)), args.model)
        measure("Six views to a picture", list(canvases(roads, folder, COLUMNS, ROWS, WIDTH // COLUMNS)), args.model)
    if args.real:
        measure("Real photos", [image.truth for image in load_dataset(args.real).images()], args.model)


if __name__ == "__main__":
    main()
