"""The time and memory of merging surveys, and of matching a drive to a large network.

    python benchmarks/survey_merging.py [--surveys 50 500]

Each simulated survey has 20 km and 400 defects with pictures, and shares half of its road with one other. The
network is a grid of 100,000 ways in a GeoPackage. The figures are those of the whole command.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyogrio
import shapely

from rdd.survey.folder.store import FINDINGS_NAME, findings_text
from rdd.survey.journal import Journal
from rdd.survey.roads.findings import Findings

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from survey import outings


def store(folder, drive):
    """Only what a merge reads. All defects share one picture."""
    (folder / "pictures").mkdir(parents=True)
    (folder / "pictures/1.jpg").write_bytes(outings.picture())
    for find in drive.finds:
        os.link(folder / "pictures/1.jpg", folder / find.picture)
    Journal(folder).append({"format": 2})
    (folder / FINDINGS_NAME).write_text(findings_text(Findings([drive])))
    return folder


def moved(drive, row, key):
    """The same drive on a parallel road."""
    step = np.array([0, 0.001 * row])
    routes = [replace(route, positions=(route.positions + step).round(7)) for route in drive.routes]
    finds = [replace(find, camera=(find.camera + step).round(7).tolist()) for find in drive.finds]
    return replace(drive, key=f"{key:016x}", routes=routes, finds=finds)


def run(title, *arguments):
    process = subprocess.Popen([sys.executable, "-m", "rdd", "survey", *map(str, arguments)], stdout=subprocess.PIPE)
    printed = process.stdout.read().decode().splitlines()
    _, status, usage = os.wait4(process.pid, 0)
    assert not status
    print(
        f"{title}: {usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss / 1000:.0f} MB",
        *printed[:2],
        sep="\n  ",
    )


def merge(folder, count):
    road = outings.scatter(outings.through((0, 0), (30_000, 0)), 20, 0)
    pair = []
    for seed, start in enumerate((0, 10_000)):
        defects = [(metres - start, *rest) for metres, *rest in road if start < metres < start + 20_000]
        pair.append(outings.drive(outings.through((start, 0), (start + 20_000, 0)), defects, seed))
    surveys = [store(folder / str(index), moved(pair[index % 2], index // 2, index)) for index in range(count)]
    run(f"Merging {count} surveys", *surveys, "--out", folder / "out")


def match(folder):
    roads = outings.grid_town(224)
    lines = shapely.to_wkb(shapely.linestrings([road.positions for road in roads]))
    fields = [np.array([getattr(road, name) for road in roads], object) for name in ("name", "id")]
    pyogrio.raw.write(
        folder / "roads.gpkg", lines, fields, ["name", "road_id"], geometry_type="LineString", crs="EPSG:4326"
    )
    way = outings.wander(outings.exits_of(roads), 100_000, 0)
    survey = store(folder / "drive", outings.drive(way, outings.scatter(way, 20, 0), 0))
    run(f"Matching 100 km to {len(roads):,} ways", survey, "--roads", folder / "roads.gpkg", "--out", folder / "out")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--surveys", type=int, nargs="*", default=[50, 500])
    parser.add_argument("--no-matching", action="store_true")
    args = parser.parse_args()
    for count in args.surveys:
        with tempfile.TemporaryDirectory() as folder:
            merge(Path(folder), count)
    if not args.no_matching:
        with tempfile.TemporaryDirectory() as folder:
            match(Path(folder))


if __name__ == "__main__":
    main()
