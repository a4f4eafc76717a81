"""How well and how fast drives are laid on a road network.

    python -m benchmarks.survey.matching ROADS [--first-seed 1000] [--drives 20]

Each simulated drive takes random turns for 5 km. It turns round, backs out of dead ends, parks and stops.
Its GPS is off by 5 m in each axis, mostly as a drift. Seeds under 1000 were used for tuning.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyogrio
import shapely
from benchmarks.survey.merging import run, store

from rdd.survey.network.reading import read_roads
from survey import outings
from survey.network import towns


def measure_accuracy(path, seeds):
    roads = read_roads(path)
    driver = towns.Driver(roads)
    trips = [driver.trip(5000, seed) for seed in seeds]
    right, defects, seen = np.transpose([towns.survey_trip(roads, *each) for each in zip(trips, seeds, strict=True)])
    truth = np.array([trip.surveyed for trip in trips])
    print(f"{len(trips)} drives, which turn round {sum(len(trip.turns) for trip in trips)} times")
    print(f"On the right street: {right.sum() / defects.sum():.1%} of {defects.sum():.0f} defects")
    print(f"Surveyed length: {seen.sum() / truth.sum() - 1:+.1%} of {truth.sum() / 1000:.1f} km")
    print(f"  of one drive: {min(seen / truth) - 1:+.1%} to {max(seen / truth) - 1:+.1%}")


def measure_speed(folder):
    roads, file = outings.grid_town(224), folder / "roads.gpkg"
    lines = shapely.to_wkb(shapely.linestrings([road.positions for road in roads]))
    fields = [np.array([getattr(road, name) for road in roads], object) for name in ("name", "id")]
    pyogrio.raw.write(file, lines, fields, ["name", "road_id"], geometry_type="LineString", crs="EPSG:4326")
    way = outings.wander(outings.exits_of(roads), 100_000, 0)
    survey = store(folder / "drive", [outings.drive(way, outings.scatter(way, 20, 0), 0)])
    run(f"Matching 100 km to {len(roads):,} ways", "survey", survey, "--roads", file, "--out", folder / "out")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("roads", type=Path)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--drives", type=int, default=20)
    args = parser.parse_args()
    measure_accuracy(args.roads, range(args.first_seed, args.first_seed + args.drives))
    with tempfile.TemporaryDirectory() as folder:
        measure_speed(Path(folder))


if __name__ == "__main__":
    main()
