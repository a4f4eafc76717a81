"""The time of planning a large network.

    python -m benchmarks.survey.plan [--km 1000]

The simulated streets are 5 km long and driven in both directions. Their cracking changes every 50 m, and they have five
potholes a kilometre. The budget of five years pays for about half of the backlog. Each time is the whole command's.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from benchmarks.survey.merging import run

from rdd.survey.plan.writing import write_rules
from survey import outings
from survey.plan.networks import rules

STREET_METRES = 5000


def network(folder, km):
    random, roads, drives = np.random.default_rng(0), [], []
    for index in range(km * 1000 // STREET_METRES):
        ends = [(0, 200 * index), (STREET_METRES, 200 * index)]
        roads.append(outings.road(f"Street {index}", *ends, road_class=("primary", "residential")[index % 2]))
        cracked = np.convolve(random.exponential(3, STREET_METRES // 50 + 1) ** 1.6, [0.5, 0.4, 0.3], "same").clip(
            0, 90
        )
        for sign in (1, -1):
            way, seed = outings.through(*ends[::sign]), len(drives)
            potholes = [(metres, "D40", score) for metres, _, score in outings.scatter(way, 2.5, seed)]
            along = cracked[:-1][::sign].tolist()
            drives.append(outings.drive(way, potholes, seed, noise=2, cracked=lambda at, on=along: on[int(at) // 50]))
    return outings.store(folder, *drives, roads=roads)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--km", type=int, default=1000)
    km = parser.parse_args().km
    with tempfile.TemporaryDirectory() as name:
        survey, given = network(Path(name, "survey"), km), Path(name, "rules.csv")
        write_rules(given, rules())
        for suffix in (".csv", ".xlsx", ".gpkg"):
            options = ("--rules", given, "--budget", 3000 * km, "--years", 5, "--out", Path(name, "plan" + suffix))
            run(f"Planning {km:,} km, as {suffix}", "plan", survey, *options)


if __name__ == "__main__":
    main()
