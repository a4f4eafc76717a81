"""How well `rdd survey` counts and places defects, on a simulated drive with known truth.

    python -m benchmarks.survey.drive DATA [--model MODEL] [--seed N]

Labelled damage from the validation images is laid on a drawn road. A nodding camera passes it for 90 s at up to
61 km/h, with a stop of 15 s. The GPS track drifts by 1.5 m, jitters by 0.7 m, jumps once and has a gap of 12 s.
Positions are compared with the camera's true ones, for the defects outside that gap.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from rdd import Predictor
from rdd.data.dataset import load_dataset
from rdd.detections import box_area, box_intersection
from rdd.io.images import read_image
from rdd.io.video import read_frames
from rdd.survey.folder import read_survey
from rdd.survey.scan.journal import unpack
from survey import simulation

# Seconds, and metres a second.
SPEEDS = [(0, 8), (8, 14), (20, 14), (26, 0), (41, 0), (48, 12), (56, 17), (72, 14), (80, 6), (90, 12)]
GAP = (58, 70)
JUMP = 14
BEND_RADIUS = 500
FRAME_RATE = 30
CAMERA = simulation.Camera(size=(960, 540))
# The size on the road of one pixel of a source picture, which is itself foreshortened: across, and along.
PIXEL_METRES = np.array([0.007, 0.010])
MARGIN_PIXELS = 24


def damage_pictures(data, random):
    """Each labelled box that has no other box near it, with a margin. The Chinese folders look down on the road."""
    images = [image for image in load_dataset(data).images("val") if image.country == "China"]
    for image in random.permutation(images):
        windows = image.truth.boxes + MARGIN_PIXELS * np.array([-1, -1, 1, 1])
        for window, overlaps in zip(windows.astype(int), box_intersection(windows, image.truth.boxes), strict=True):
            if np.count_nonzero(overlaps) == 1:
                padded = np.pad(read_image(image.path).pixels, [(MARGIN_PIXELS,) * 2] * 2 + [(0, 0)], mode="edge")
                x1, y1, x2, y2 = window + MARGIN_PIXELS
                yield padded[y1:y2, x1:x2]


def lay(road, picture, left, near):
    """Blends a picture into the road, with its lighting taken out. Returns the rectangle that its damage covers."""
    width, length = picture.shape[1::-1] * PIXEL_METRES
    area = road.area(left, near, left + width, near + length)
    pixels = cv2.resize(picture, area.shape[1::-1], interpolation=cv2.INTER_AREA).astype(np.float32)
    levelled = simulation.ASPHALT * pixels / (cv2.blur(pixels, (61, 61)) + 1)
    margins = MARGIN_PIXELS * PIXEL_METRES
    across, along = (
        (np.minimum(np.arange(side), np.arange(side)[::-1]) / (margin * road.resolution)).clip(max=1)
        for side, margin in zip(area.shape[1::-1], margins, strict=True)
    )
    weight = np.outer(along, across)[..., None]
    area[:] = (weight * levelled + (1 - weight) * area).clip(0, 255)
    return np.array([left, near, left + width, near + length]) + np.r_[margins, -margins]


def build_road(data, length, seed):
    """Damage every few metres, and two side by side where they fit."""
    random, road = np.random.default_rng(seed), simulation.Road(length, resolution=120)
    defects, near, row_end, right = [], 8.0, 0.0, np.inf
    for picture in damage_pictures(data, random):
        width, depth = picture.shape[1::-1] * PIXEL_METRES
        if right + width < 1.6:
            left = right
        else:
            near, left = max(near, row_end + random.uniform(2, 12)), random.uniform(-0.8, 0.8) - width / 2
        if near + depth > length:
            break
        defects.append(lay(road, picture, left, near))
        row_end, right = max(row_end, near + depth), left + width + 0.2
    return road, np.array(defects)


def nod(along):
    """Degrees, from the road's bumps."""
    return 0.3 * np.sin(0.9 * along)


def record(data, folder, seed):
    """Writes the video and the track, unless they are there, and returns them with the defects' rectangles."""
    video, gpx, truth = folder / "drive.mp4", folder / "drive.gpx", folder / "truth.npy"
    if not truth.exists():
        folder.mkdir(parents=True, exist_ok=True)
        times = np.arange(SPEEDS[-1][0] * FRAME_RATE) / FRAME_RATE
        alongs = simulation.distances(times, SPEEDS)
        road, defects = build_road(data, alongs[-1], seed)
        pictures = (CAMERA.shoot(road, along, nod(along)) for along in alongs)
        simulation.write_video(video, times, pictures, options={"preset": "ultrafast", "crf": "21", "g": "30"})
        seconds = np.arange(SPEEDS[-1][0] + 1)
        errors = simulation.gps_noise(len(seconds), seed)
        errors[JUMP] += 150
        places = np.array(
            [simulation.displace(true_place(t), *error) for t, error in zip(seconds, errors, strict=True)]
        )
        logged = (seconds <= GAP[0]) | (seconds >= GAP[1])
        simulation.write_gpx(gpx, seconds[logged], places[logged])
        np.save(truth, defects)
    return video, gpx, np.load(truth)


def true_place(time):
    return simulation.position(simulation.distances([time], SPEEDS)[0], radius=BEND_RADIUS)


def defects_under(boxes, along, truth, camera=CAMERA):
    """For each box, the defect that it lies on, or -1.

    They must share half of the smaller one. A box eight times a defect's area has it inside by chance.
    """
    ahead = np.flatnonzero((truth[:, 3] > along + 1) & (truth[:, 1] < along + simulation.VIEW_METRES))
    if not len(ahead):
        return np.full(len(boxes), -1)
    expected = np.array([camera.box(*truth[index], along, nod(along)) for index in ahead])
    shared, areas = box_intersection(boxes, expected), (box_area(boxes)[:, None], box_area(expected)[None])
    on = (shared >= 0.5 * np.minimum(*areas)) & (shared > 0) & (areas[0] <= 8 * areas[1])
    return np.where(on.any(axis=1), ahead[np.argmax(on * shared / (sum(areas) - shared + 1e-9), axis=1)], -1)


def seen_in_each_frame(video, predictor, truth):
    times = np.arange(SPEEDS[-1][0] * FRAME_RATE) / FRAME_RATE
    found = predictor.predict(frame.picture(predictor.img_size).pixels for frame in read_frames(video))
    return [
        defects_under(detections.boxes * CAMERA.size[0] / detections.width, along, truth)
        for detections, along in zip(found, simulation.distances(times, SPEEDS), strict=True)
    ]


def show_counts(video, out, model, truth):
    (run,) = read_survey(out).runs
    owners = []
    for seen in run.observations:
        along = simulation.distances([seen.video_time], SPEEDS)[0]
        owners += defects_under(np.array([seen.box]) * (CAMERA.size * 2), along, truth).tolist()
    real, false = len(set(owners) - {-1}), owners.count(-1)
    print(f"Laid on the road: {len(truth)} defects.")
    print(f"Reported: {len(owners)}, of which {len(owners) - real - false} are repeats and {false} lie on no defect.")

    seen = seen_in_each_frame(video, Predictor(model), truth)
    looks = [video_time for entry in unpack(run.scan) for _, video_time in entry.get("looks", ())]
    sampled = [seen[round(video_time * FRAME_RATE)] for video_time in looks]
    for name, frames in (("the survey's", sampled), ("all", seen)):
        under = np.concatenate(frames)
        count = len(set(under) - {-1})
        error = len(owners) / max(count, 1) - 1
        print(f"Seen in {name} {len(frames)} frames: {count}, in {len(under)} boxes. The count is off by {error:+.1%}.")


def show_positions(out):
    defects = json.loads((out / "defects.geojson").read_bytes())["features"]
    times = [defect["properties"]["video_time"] for defect in defects]
    errors = [
        simulation.metres_between(defect["geometry"]["coordinates"], true_place(time))
        for defect, time in zip(defects, times, strict=True)
        if defect["geometry"]
    ]
    if errors:
        share, spread = (
            np.mean(np.less_equal(errors, 5)),
            f"median {np.median(errors):.1f} m, worst {max(errors):.1f} m",
        )
        print(f"Within 5 m of the camera: {share:.1%} of {len(errors)} ({spread}).")
    in_gap = sum(GAP[0] < time < GAP[1] for time in times)
    print(f"In the GPS gap: {in_gap}. Without a position: {len(defects) - len(errors)}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="RDD2022, with its Chinese folders")
    parser.add_argument("--model")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/survey_drive"))
    args = parser.parse_args()

    folder = args.work_dir / f"seed{args.seed}"
    video, gpx, truth = record(args.data, folder, args.seed)
    out = Path(tempfile.mkdtemp(prefix="survey-", dir=folder))
    command = [
        "-m",
        "rdd",
        "survey",
        video,
        "--track",
        gpx,
        "--out",
        out,
        *(["--model", args.model] if args.model else []),
    ]
    subprocess.run([sys.executable, *command], check=True, stdout=sys.stderr)
    show_counts(video, out, args.model, truth)
    show_positions(out)


if __name__ == "__main__":
    main()
