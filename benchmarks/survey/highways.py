"""The survey on real frames of Brazil's highways, against masks that people drew.

    python -m benchmarks.survey.highways DRIVE OUT [--model MODEL]

DRIVE has `photos` 5 m apart, each run of them laid northwards on a meridian of its own; every other one of them in
`even` and in `odd`, a day apart; `track.gpx`; and `truth.csv`, with each frame's `latitude`, `longitude` and
`cracked_percent`. OUT keeps the surveys, so a second run only analyses them.
"""

import argparse
import csv
import json
import math
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

CAMERA_HEIGHT = 2.5  # the true one is unknown
LEAST_FRAMES = 5
SLACK = np.array([5e-4, 1e-5])  # degrees


def survey(out, *arguments):
    command = [sys.executable, "-m", "rdd", "survey", *map(str, arguments), "--out", out]
    subprocess.run(command, check=True, capture_output=True)
    return out


def features(folder, name):
    return json.loads((folder / f"{name}.geojson").read_bytes())["features"]


def rows(folder, name):
    return [feature["properties"] for feature in features(folder, name)]


def potholes(folder, name="defects"):
    return [row for row in rows(folder, name) if row["class"] == "D40"]


def against_masks(folder, truth):
    with truth.open() as file:
        frames = np.array([(r["longitude"], r["latitude"], r["cracked_percent"]) for r in csv.DictReader(file)], float)
    rated = []
    for feature in features(folder, "stretches"):
        line, row = np.array(feature["geometry"]["coordinates"]), feature["properties"]
        inside = ((frames[:, :2] >= line.min(0) - SLACK) & (frames[:, :2] <= line.max(0) + SLACK)).all(1)
        if inside.sum() >= LEAST_FRAMES and row["score"] is not None:
            rated.append((row["cracked_percent"], row["score"], frames[inside, 2].mean()))
    ours, scores, masks = np.transpose(rated)
    print(
        f"cracked_percent of {len(rated)} stretches: Spearman {spearmanr(ours, masks)[0]:.2f}, mean error "
        f"{np.abs(ours - masks).mean():.1f}, mean {ours.mean():.1f} against {masks.mean():.1f}; "
        f"score: Spearman {spearmanr(scores, masks)[0]:.2f}"
    )
    print("Conditions:", dict(Counter(row["reason"] or row["condition"] for row in rows(folder, "stretches"))))
    kilometres = sum(row["length_m"] for row in rows(folder, "stretches")) / 1000
    for kind in ("street-", "frame-", ""):
        sizes = [path.stat().st_size for path in folder.glob(f"pictures/{kind}*")]
        print(f"pictures/{kind}*: {len(sizes) / kilometres:.0f} files and {sum(sizes) / 1e6 / kilometres:.1f} MB a km")


def against_all(sparse, dense):
    def by_start(folder):
        rated = (each for each in features(folder, "stretches") if each["properties"]["score"] is not None)
        return {tuple(each["geometry"]["coordinates"][0]): each["properties"]["cracked_percent"] for each in rated}

    every = by_start(dense)
    errors = [
        abs(cracked - every[min(every, key=lambda other: math.dist(start, other))])
        for start, cracked in by_start(sparse).items()
    ]
    print(f"cracked_percent of {len(errors)} stretches differs from all frames' by {np.mean(errors):.1f} on average")
    print(f"Potholes: {len(potholes(sparse))}, against {len(potholes(dense))}")


def mean_score(folder):
    rated = [row for row in rows(folder, "stretches") if row["score"] is not None]
    return np.average([row["score"] for row in rated], weights=[row["length_m"] for row in rated])


def halves(out, even, odd):
    compared, merged = (
        survey(out / f"{odd.name}-since", odd, "--since", even),
        survey(out / f"{odd.name}-all", even, odd),
    )
    print("Unchanged road:", dict(Counter(row["trend"] for row in rows(compared, "stretches"))))
    print("Its potholes:", dict(Counter(row["change"] for row in potholes(compared))))
    print(f"Mean score: even {mean_score(even):.1f}, odd {mean_score(odd):.1f}, merged {mean_score(merged):.1f}")
    return compared


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drive", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--model")
    args = parser.parse_args()
    options = ["--track", args.drive / "track.gpx", *(["--model", args.model] if args.model else [])]
    plain, sized = {}, {}
    for name in ("photos", "even", "odd"):
        plain[name] = survey(args.out / name, args.drive / name, *options)
        sized[name] = survey(args.out / f"{name}-sized", plain[name])
        survey(sized[name], args.drive / name, *options, "--camera-height", CAMERA_HEIGHT)

    against_masks(plain["photos"], args.drive / "truth.csv")
    print("\nEvery third frame, as far apart as a quick survey's")
    against_all(survey(args.out / "thirds", *sorted((args.drive / "photos").iterdir())[::3], *options), plain["photos"])
    halves(args.out, plain["even"], plain["odd"])
    print(f"\nWith --camera-height {CAMERA_HEIGHT}")
    compared, areas = (
        halves(args.out, sized["even"], sized["odd"]),
        [row["area_m2"] for row in potholes(sized["photos"])],
    )
    print(f"Potholes with a size: {sum(map(bool, areas))} of {len(areas)}")
    earlier = {row["id"]: row["area_m2"] for row in potholes(sized["even"])}
    pairs = [
        (row["area_m2"], earlier.get(row["earlier_id"]))
        for row in potholes(compared, "changes")
        if row["id"] in {each["id"] for each in potholes(compared)}
    ]
    first, second = np.transpose([pair for pair in pairs if all(pair)])
    difference = np.median(2 * abs(first - second) / (first + second))
    print(f"{len(first)} sized in both halves differ by {difference:.0%} of their mean, at the median")


if __name__ == "__main__":
    main()
