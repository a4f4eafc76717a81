"""Compares an imported YOLOv8 model's boxes with Ultralytics' own, at 640 px.

    python -m benchmarks.export.imported_boxes BEST.pt PHOTOS

Needs Ultralytics (AGPL), which is no dependency of this project.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from ultralytics import YOLO

from rdd import Predictor
from rdd.io.images import find_images

IMG_SIZE = 640


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weights")
    parser.add_argument("photos", type=find_images)
    args = parser.parse_args()
    peer, errors, unlike = YOLO(args.weights), [], 0
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "imported.safetensors")
        subprocess.run([sys.executable, "-m", "rdd", "import", args.weights, "--out", model], check=True)
        for found in Predictor(model, img_size=IMG_SIZE, precision="fp32", device="cpu").predict(args.photos):
            (theirs,) = peer.predict(found.image, imgsz=IMG_SIZE, device="cpu", verbose=False)
            unlike += len(found) != len(theirs.boxes)
            errors += [np.abs(a - b).max() for a, b in zip(found.boxes, theirs.boxes.xyxy.numpy(), strict=False)]
    print(f"{len(errors)} boxes differ by at most {max(errors, default=0):.4f} px; {unlike} images differ in number")


if __name__ == "__main__":
    main()
