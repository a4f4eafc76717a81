"""How often defects are on the right street, counted once and called changed rightly, on simulated drives.

    python -m benchmarks.survey.streets ROADS [--first-seed 1000] [--drives 20]

Each drive takes random turns for 5 km. Its GPS is off by 5 m in each axis, mostly as a drift. A defect is seen from 3
to 8 m before it, with a score that wavers by 0.1 from pass to pass. For the next year, a fifth of the defects are
removed and as many added. Seeds under 1000 were used for tuning.
"""

import argparse
from collections import Counter
from pathlib import Path

import numpy as np

from rdd.survey.network.reading import read_roads
from survey import outings

METRES, WAVERING = 5000, 0.1


def measure(roads, exits, seed, per_km):
    way, tally = outings.wander(exits, METRES, seed), Counter()
    defects = outings.scatter(way, per_km, seed)
    kept = [
        defect
        for defect, luck in zip(defects, np.random.default_rng([seed, 1]).random(len(defects)), strict=True)
        if luck > 0.2
    ]
    added = outings.scatter(way, per_km / 5, seed + 10**6)
    first, second, later = (
        outings.drive(way, each, 3 * seed + index, wavering=WAVERING)
        for index, each in enumerate((defects, defects, sorted(kept + added)))
    )
    truth = {str(d[0]): change for change, each in (("gone", defects), ("still", kept), ("new", added)) for d in each}
    for name, network in (("with", roads), ("without", None)):
        compared = outings.results(later, roads=network, earlier=[first])
        for defect in (each["properties"] for each in compared.defects if network):
            tally["defects"] += 1
            tally["right street"] += defect["street"] == way.street(float(defect["source"]))
        calls = {each["properties"]["source"]: None for each in compared.defects}
        calls |= {each["properties"]["source"]: each["properties"]["change"] for each in compared.changes[::-1]}
        for source in {find.source for find in first.observations + later.observations}:
            tally[name, truth[source]] += 1
            tally[name, truth[source], "right"] += calls.get(source, "still") == truth[source]
        tally[name, "once"] += len(first.observations)
        tally[name, "twice"] += len(outings.results(first, second, roads=network).defects)
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("roads", type=Path)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--drives", type=int, default=20)
    parser.add_argument("--per-km", type=float, default=20, help="defects")
    args = parser.parse_args()
    roads = read_roads(args.roads)
    exits, seeds = outings.exits_of(roads), range(args.first_seed, args.first_seed + args.drives)
    tally = sum((measure(roads, exits, seed, args.per_km) for seed in seeds), Counter())
    print(f"On the right street: {tally['right street'] / tally['defects']:.1%} of {tally['defects']}")
    for name in ("with", "without"):
        kinds = {kind: (tally[name, kind, "right"], tally[name, kind]) for kind in ("new", "still", "gone")}
        right, total = np.sum(list(kinds.values()), axis=0)
        print(f"{name} --roads: a second pass adds {tally[name, 'twice'] / tally[name, 'once'] - 1:.1%}")
        print(
            f"  called rightly: {right / total:.1%};",
            ", ".join(f"{k} {a / b:.1%} of {b}" for k, (a, b) in kinds.items()),
        )


if __name__ == "__main__":
    main()
