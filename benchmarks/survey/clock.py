"""How well `rdd survey` finds a camera clock's error, on simulated drives with stops or turns.

    python -m benchmarks.survey.clock [--first-seed 1000] [--drives 20]

Each video shows 90 s of a track of 10 minutes, and its clock is wrong by up to 90 s plus whole hours. It is also
matched against other drives' tracks, in which no error should be found. Seeds under 1000 were used for tuning.
"""

import argparse
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from rdd.errors import UserError
from rdd.survey.footage.reading import read_footage
from rdd.survey.footage.syncing import set_clocks, watch_ahead
from rdd.survey.settings import SurveySettings
from survey import drives, simulation

TRACK_SECONDS, VIDEO_SECONDS = 600, 90
EVENTS = (("stop",), ("turn",), ("stop", "turn"))
OTHER_TRACKS = 5


def found_start(video, track, readings):
    """Seconds into the track, or None. `readings` keeps the video's motion from one call to the next."""
    with suppress(UserError):
        footage = read_footage([video], [track], SurveySettings())
        (recording,) = footage.recordings
        recording.clips[0].readings = readings
        watch_ahead(footage, lambda: None)
        set_clocks(footage)
        if recording.correction is not None:
            return recording.clips[0].start - simulation.START.timestamp()
    return None


def try_drive(folder, seed, events):
    """The error that is left, or None, and how many tracks of other drives were taken for a match."""
    random, drive = np.random.default_rng([seed, 1]), drives.plan(TRACK_SECONDS, seed, events)
    start = random.uniform(0, TRACK_SECONDS - VIDEO_SECONDS)
    clock_error = 3600 * int(random.integers(-12, 13)) + random.uniform(-90, 90)
    video = drives.film(folder / "a.mp4", drive, start, VIDEO_SECONDS, clock_error, seed, backward=seed % 4 == 3)
    readings = []
    found = found_start(video, drives.write_track(folder / "own.gpx", drive, seed), readings)
    others = (drives.plan(TRACK_SECONDS, [seed, 2, index], events) for index in range(OTHER_TRACKS))
    matches = [found_start(video, drives.write_track(folder / "other.gpx", other, seed), readings) for other in others]
    return None if found is None else found - start, sum(match is not None for match in matches)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--drives", type=int, default=20)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        seeds = range(args.first_seed, args.first_seed + args.drives)
        results = [try_drive(Path(folder), seed, EVENTS[seed % len(EVENTS)]) for seed in seeds]
        steady = try_drive(Path(folder), args.first_seed, ())[0]
    errors = np.abs([error for error, _ in results if error is not None])
    print(f"Used: {len(errors)} of {args.drives}; within 0.5 s: {(errors <= 0.5).sum()}; worst: {max(errors):.2f} s")
    print(f"Matched with another drive's track: {sum(count for _, count in results)} of {OTHER_TRACKS * args.drives}")
    print("A straight drive at a steady speed:", "cannot tell" if steady is None else f"off by {steady:.1f} s")


if __name__ == "__main__":
    main()
