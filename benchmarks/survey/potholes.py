"""Surveys a made-up photo drive in which every photo shows a pothole, and counts the photos in which one is reported.

    python -m benchmarks.survey.potholes PHOTOS OUT [options of `rdd survey`]

The photos get positions 10 m apart on a straight road.
"""

import argparse
import contextlib
import json
from collections import Counter
from pathlib import Path

from PIL import ExifTags, Image

from rdd.cli import main as rdd
from rdd.io.images import find_images

SECONDS_OF_ARC_A_PHOTO = 10 / 30.9


def geotag(source: Path, target: Path, number: int) -> None:
    minutes, seconds = divmod(number * SECONDS_OF_ARC_A_PHOTO, 60)
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (48.0, minutes, seconds), 3: "E", 4: (11.0, 0.0, 0.0)}
    exif[ExifTags.IFD.Exif] = {36867: f"2024:05:01 10:{number // 60:02}:{number % 60:02}", 36881: "+00:00"}
    with Image.open(source) as image:
        image.save(target, exif=exif, quality="keep")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("photos", type=Path)
    parser.add_argument("out", type=Path)
    args, options = parser.parse_known_args()
    photos = find_images(args.photos)
    (args.out / "drive").mkdir(parents=True)
    for number, photo in enumerate(photos):
        geotag(photo, args.out / f"drive/{number:04}.jpg", number)
    with contextlib.suppress(SystemExit):
        rdd(["survey", str(args.out / "drive"), "--out", str(args.out / "survey"), *options])
    defects, stretches = (
        [feature["properties"] for feature in json.loads((args.out / f"survey/{name}.geojson").read_text())["features"]]
        for name in ("defects", "stretches")
    )
    found = {defect["source"] for defect in defects if defect["class"] == "D40"}
    conditions = dict(Counter(each["condition"] for each in stretches))
    print(f"A pothole in {len(found)} of {len(photos)} photos; stretches: {conditions}")


if __name__ == "__main__":
    main()
