"""The time and memory of merging surveys, and the time of applying one correction to a large one.

    python -m benchmarks.survey.merging [--surveys 50 500] [--defects 50000]

Each simulated survey has 20 km of readings, 400 defects with pictures and no street pictures,
and shares half of its road with one other. The figures of a merge are those of the whole command.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from rdd.survey.records import Edition, Survey
from rdd.survey.review.applying import record_corrections
from rdd.survey.store.geopackage import transaction
from rdd.survey.store.tables import write_records, write_settings
from survey import outings


def store(folder, runs, pictures=True):
    """Only what a command reads. Each observation is a defect, and all share one picture."""
    (folder / "pictures").mkdir(parents=True)
    (folder / "pictures/1.jpg").write_bytes(outings.picture())
    for key, each in ((run.key, each) for run in runs for each in run.observations):
        each.identify(key)
        each.picture = each.own_picture
        if pictures:
            os.link(folder / "pictures/1.jpg", folder / each.picture)
    ids = (each.id for run in runs for each in run.observations)
    edition = Edition(f"s{runs[0].key}", None, {number: [each] for number, each in enumerate(ids, 1)})
    with transaction(folder / "survey.gpkg", write=True) as database:
        write_records(database, Survey(runs, [], {edition.id: edition}, edition.id))
        write_settings(database, exports=[])
    return folder


def moved(run, row, key):
    """The same drive on a parallel road."""
    step = np.array([0, 0.001 * row])
    routes = [replace(route, positions=(route.positions + step).round(7)) for route in run.routes]
    observations = [replace(each, camera=(each.camera + step).round(7).tolist()) for each in run.observations]
    return replace(run, key=f"{key:016x}", routes=routes, observations=observations)


def run(title, *arguments):
    process = subprocess.Popen([sys.executable, "-m", "rdd", *map(str, arguments)], stdout=subprocess.PIPE)
    printed = process.stdout.read().decode().splitlines()
    _, status, usage = os.wait4(process.pid, 0)
    assert not status
    print(
        f"{title}: {usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss / 1000:.0f} MB",
        *printed[:2],
        sep="\n  ",
    )


def two_drives():
    road, pair = outings.scatter(outings.through((0, 0), (30_000, 0)), 20, 0), []
    for seed, start in enumerate((0, 10_000)):
        defects = [(metres - start, *rest) for metres, *rest in road if start < metres < start + 20_000]
        pair.append(
            outings.drive(outings.through((start, 0), (start + 20_000, 0)), defects, seed, cracked=lambda metres: 10)
        )
    return pair


def merge(folder, count):
    pair = two_drives()
    surveys = [store(folder / str(index), [moved(pair[index % 2], index // 2, index)]) for index in range(count)]
    run(f"Merging {count} surveys", "survey", *surveys, "--out", folder / "out")


def correct(folder, defects):
    drive = two_drives()[0]
    runs = [moved(drive, row, row) for row in range(-(-defects // len(drive.observations)))]
    town, file = store(folder / "town", runs, pictures=False), folder / "fix.csv"
    file.write_text(f"survey,id,status,class\ns{runs[0].key},{defects // 2},rejected,\n")
    began = time.perf_counter()
    record_corrections(town, file)
    count = len(runs) * len(drive.observations)
    print(f"Applying one correction to {count:,} defects: {time.perf_counter() - began:.3f} s by the clock")
    run("The whole of `rdd review`, with the analysis, the layers and all exports", "review", town, file)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--surveys", type=int, nargs="*", default=[50, 500])
    parser.add_argument("--defects", type=int, default=50_000)
    args = parser.parse_args()
    for count in args.surveys:
        with tempfile.TemporaryDirectory() as folder:
            merge(Path(folder), count)
    if args.defects:
        with tempfile.TemporaryDirectory() as folder:
            correct(Path(folder), args.defects)


if __name__ == "__main__":
    main()
