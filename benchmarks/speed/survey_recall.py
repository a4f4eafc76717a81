"""Whether `rdd survey` finds what another version of it finds with the same weights, on simulated drives at 50 km/h.

    python -m benchmarks.speed.survey_recall DATA OTHER_CHECKOUT --model MODEL [--seeds 15 16] [--seconds 40]

Odd seeds are filmed without B-frames, and even ones with them. Seeds 3 and 4 of every four see the sky, and the others
only road. Seeds under 15 were used in tuning. This version's quick survey is compared with its full one too.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from benchmarks import REPOSITORY
from benchmarks.speed.survey_speed import B_FRAMES, H264, QUICK, SPEED, Row, encode_clip, write_track
from benchmarks.survey.drive import CAMERA, defects_under, simulation

from rdd.survey.folder import read_survey


def camera_of(seed):
    return replace(CAMERA, height=1.3, pitch=3) if seed % 4 in (3, 0) else CAMERA


def record(data, folder, seed, seconds, height):
    video, gpx, truth = folder / "drive.mp4", folder / "track.gpx", folder / "truth.npy"
    if not truth.exists():
        folder.mkdir(parents=True, exist_ok=True)
        options = H264 | {"b": str(16_000_000 * height**2 // 1080**2)}
        row = Row((height * 16 // 9, height), "libx264", options | ({} if seed % 2 else B_FRAMES), seconds)
        write_track(gpx, seconds, seed)
        np.save(truth, encode_clip(data, video, row, seed, camera_of(seed)))
    return video, gpx, np.load(truth)


def survey(checkout, video, gpx, model, out, camera, options):
    command = ["survey", video, "--track", gpx, "--model", model, "--camera-height", str(camera.height), "--out", out]
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "projects")}
    subprocess.run([sys.executable, "-m", "rdd", *command, *options], check=True, stdout=sys.stderr, env=environment)


def judge(out, truth, camera=CAMERA):
    """For each reported defect: the true one or -1, and its errors in length and position, or NaN."""
    seen = {each.picture: each for run in read_survey(out).runs for each in run.observations}
    for feature in json.loads((out / "defects.geojson").read_bytes())["features"]:
        facts = feature["properties"]
        sighting = seen[facts["picture"]]
        boxes = np.array([sighting.box]) * (camera.size * 2)
        (owner,) = defects_under(boxes, SPEED * sighting.video_time, truth, camera)
        if owner < 0 or not facts.get("length_m"):
            yield owner, np.nan, np.nan
        else:
            _, near, _, far = truth[owner]
            off = simulation.metres_between(feature["geometry"]["coordinates"], simulation.position((near + far) / 2))
            yield owner, abs(facts["length_m"] - (far - near)), off


def cracked_percent(out):
    with open(out / "stretches.csv", encoding="utf-8-sig") as file:
        return [float(row["cracked_percent"] or "nan") for row in csv.DictReader(file)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="RDD2022, with its Chinese folders")
    parser.add_argument("other", type=Path, help="the other version's checkout")
    parser.add_argument("--model", required=True, help="a model file that both versions read")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(15, 23))
    parser.add_argument("--seconds", type=int, default=40)
    parser.add_argument("--height", type=int, default=1080)
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/survey_recall"))
    args = parser.parse_args()

    rows, cracked = ({"other": [], "this": [], "quick": []} for _ in range(2))
    for seed in args.seeds:
        folder = args.work_dir / f"seed{seed}-{args.seconds}s-{args.height}p"
        video, gpx, truth = record(args.data, folder, seed, args.seconds, args.height)
        for name, checkout in (("other", args.other), ("this", REPOSITORY), ("quick", REPOSITORY)):
            out = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=folder))
            survey(checkout, video, gpx, args.model, out, camera_of(seed), QUICK if name == "quick" else [])
            cracked[name] += cracked_percent(out) if name != "other" else []
            rows[name] += [(seed, *row) for row in judge(out, truth, camera_of(seed))]

    found = {name: Counter((seed, owner) for seed, owner, *_ in each if owner >= 0) for name, each in rows.items()}
    for name, each in rows.items():
        real, false = len(found[name]), len(each) - found[name].total()
        length, position = np.nanmedian(np.array(each)[:, 2:], axis=0)
        print(
            f"{name}: {real} real, {len(each) - real - false} repeats, {false} false; "
            f"median errors {length:.2f} m in length and {position:.2f} m in position"
        )
    for seed in args.seeds:
        ours, theirs = ({key for key in found[name] if key[0] == seed} for name in ("this", "other"))
        print(f"Seed {seed}: {len(ours)} real, among them {len(ours & theirs)} of the other's {len(theirs)}.")
    both = len(found["other"].keys() & found["this"].keys())
    print(f"This version finds {both} of the other's {len(found['other'])}: {both / len(found['other']):.1%}.")
    full, quick = np.array(cracked["this"]), np.array(cracked["quick"])
    print(
        f"cracked_percent of {len(full)} stretches: {np.nanmean(full):.1f}, and {np.nanmean(quick):.1f} in a quick "
        f"survey. They differ by {np.nanmean(abs(full - quick)):.1f} points on average."
    )


if __name__ == "__main__":
    main()
