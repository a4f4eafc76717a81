"""Times reading a dataset of the full RDD2022's size, and one ten times as large.

    python -m benchmarks.data.loading data/RDD2022 [--scales 1 10]

The trees are hard links to copies of the given data's images and XML files. Each is read in a new process, so the
imports count.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import cycle
from pathlib import Path

from rdd.data.remembered import SETTLED_SECONDS

FULL_SET = {
    "China_Drone": 2401,
    "China_MotorBike": 1977,
    "Czech": 2829,
    "India": 7706,
    "Japan": 10506,
    "Norway": 8161,
    "United_States": 4805,
}
READ = """
import sys
from rdd.data.dataset import load_dataset
dataset = load_dataset(sys.argv[1])
dataset.require_trainable()
dataset.summary()
assert len(dataset.images("train")) + len(dataset.images("val")) == int(sys.argv[2])
"""


def copy_originals(data: Path, folder: Path) -> list[tuple[str, str]]:
    """Hard links cannot leave their file system."""
    xmls = sorted(data.glob("*/train/annotations/xmls/*.xml"))
    images = [xml.parents[2] / "images" / f"{xml.stem}.jpg" for xml in xmls]
    return [(shutil.copy(image, folder), shutil.copy(xml, folder)) for image, xml in zip(images, xmls, strict=True)]


def link_tree(originals: list[tuple[str, str]], root: Path, scale: int) -> None:
    supply = cycle(originals)
    for folder, count in FULL_SET.items():
        images, xmls = root / folder / "train/images", root / folder / "train/annotations/xmls"
        images.mkdir(parents=True)
        xmls.mkdir(parents=True)
        for index, (image, xml) in zip(range(count * scale), supply, strict=False):
            os.link(image, f"{images}/{folder}_{index:06d}.jpg")
            os.link(xml, f"{xmls}/{folder}_{index:06d}.xml")


def time_reading(root: Path, images: int) -> str:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-c", READ, root, str(images)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the tree was not read whole")
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return f"{images:>9,} images: {cpu:6.1f} s CPU, {wall:6.1f} s wall, {usage.ru_maxrss / 1024:,.0f} MiB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="some folders of RDD2022")
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RDD_CACHE_DIR"] = f"{scratch}/cache"
        originals = copy_originals(args.data, Path(scratch))
        for scale in args.scales:
            with tempfile.TemporaryDirectory(dir=scratch) as root:
                link_tree(originals, Path(root), scale)
                time.sleep(SETTLED_SECONDS)
                for look in ("first", "later"):
                    print(time_reading(Path(root), sum(FULL_SET.values()) * scale), look, flush=True)


if __name__ == "__main__":
    main()
