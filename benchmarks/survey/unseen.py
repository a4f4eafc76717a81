"""How a real clip of sound highway is rated, and its copies that show no road well.

    python -m benchmarks.survey.unseen VIDEO [--model MODEL] [--keep FOLDER]

The clip gets a straight track at 100 km/h.
"""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from rdd import zoo
from rdd.cli.survey import load_detector
from rdd.io.video import read_frames
from survey import painted, simulation

NOISE = np.random.default_rng(0).normal(0, 3, (2000, 2000, 1)).astype(np.float32)


def at_night(pixels):
    return (0.12 * np.float32(pixels) + NOISE[: len(pixels), : pixels.shape[1]]).clip(0, 255).astype(np.uint8)


def behind_a_lorry(pixels):
    """Its doors, its plate and its bumper."""
    pixels, size = pixels.copy(), pixels.shape[1::-1] * 2
    parts = {
        (0.2, 0.05, 0.8, 0.97): 170,
        (0.495, 0.05, 0.505, 0.8): 40,
        (0.2, 0.82, 0.8, 0.97): 35,
        (0.42, 0.85, 0.58, 0.92): 230,
    }
    for box, grey in parts.items():
        x1, y1, x2, y2 = np.multiply(box, size).astype(int)
        pixels[y1:y2, x1:x2] = grey
    return pixels


COPIES = {
    "black": np.zeros_like,
    "night-dark": at_night,
    "defocused": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), pixels.shape[1] / 160),
    "blinded": lambda pixels: cv2.convertScaleAbs(pixels, alpha=2.5, beta=60),
    "blocked": behind_a_lorry,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--model", default=zoo.DEFAULT_MODEL)
    parser.add_argument("--keep", type=Path)
    args = parser.parse_args()
    detector = load_detector(args.model, {"score_thr": None, "img_size": None, "tta": False, "large": None}, None, [])
    times, pictures = zip(
        *[(frame.time, frame.picture(640).pixels) for frame in read_frames(args.video)][::4], strict=True
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        track = painted.log(folder / "track.gpx", range(int(times[-1]) + 3), [(0, 100 / 3.6)])
        videos = {"as filmed": args.video}
        videos |= {
            name: simulation.write_video(folder / f"{name}.mp4", times, map(spoil, pictures))
            for name, spoil in COPIES.items()
        }
        for name, video in videos.items():
            found = painted.survey([video], folder / name, track, detector, spacing=1.5, start=simulation.START)
            stretches = painted.properties(found.stretches)
            words = Counter(str(each["reason"] or each["condition"]) for each in stretches)
            print(
                f"{name}: {dict(words)}, scores {[each['score'] for each in stretches]}, {len(found.defects)} defects"
            )


if __name__ == "__main__":
    main()
