"""CPU time of grouping near copies, and of scoring folders whose images all have one name.

    python -m benchmarks.data.scaling PHOTOS [--images 38000] [--folders 1000 10000]

The images are hard links to copies of those under PHOTOS, so each has many near copies. Files are in the page cache.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path

from rdd.data.dataset import load_dataset
from rdd.data.remembered import SETTLED_SECONDS
from rdd.io.images import find_images
from rdd.predictor.scoring import score_file

FOUND = [{"label": "D00", "score": 0.9, "box": [8, 8, 40, 40]}]
CORNERS = "<xmin>8</xmin><ymin>8</ymin><xmax>40</xmax><ymax>40</ymax>"
LABELS = f"<annotation><object><name>D00</name><bndbox>{CORNERS}</bndbox></object></annotation>"


def seconds(work: Callable[..., object], *args: object, **options: object) -> float:
    start = time.process_time()
    work(*args, **options)
    return time.process_time() - start


def link_set(root: Path, names: list[str], photos: list[Path]) -> Path:
    for name, photo in zip(names, cycle(photos)):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        os.link(photo, root / name)
        (root / name).with_suffix(".xml").write_text(LABELS)
    return root


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--images", type=int, default=38_000)
    parser.add_argument("--folders", type=int, nargs="*", default=[1000, 10_000])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ["RDD_CACHE_DIR"] = str(scratch / "cache")
        originals = find_images(args.photos)[: args.images]
        photos = [shutil.copyfile(photo, scratch / f"{index}.jpg") for index, photo in enumerate(originals)]
        root = link_set(scratch / "frames", [f"frame_{index}.jpg" for index in range(args.images)], photos)
        time.sleep(SETTLED_SECONDS)
        for near_copies in (False, True):
            first, later = (seconds(load_dataset, root, near_copies=near_copies) for _ in range(2))
            print(f"{args.images:,} images, {near_copies=}: {first:.1f} s at first, {later:.1f} s later", flush=True)
        for count in args.folders:
            names = [f"trip_{index}/frame.jpg" for index in range(count)]
            root, predictions = link_set(scratch / f"trips_{count}", names, photos), scratch / "found.jsonl"
            records = ({"image": f"elsewhere/{name}", "detections": FOUND} for name in names)
            predictions.write_text("\n".join(map(json.dumps, records)))
            print(f"{count:,} namesakes: scored in {seconds(score_file, predictions, root, 'all', None):.2f} s")


if __name__ == "__main__":
    main()
