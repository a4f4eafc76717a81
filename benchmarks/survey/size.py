"""How well `--camera-height` sizes and places painted marks, in simulated forward views.

    python -m benchmarks.survey.size [--first-seed 1000] [--drives 8]

Each drive has its own camera: 1.2 to 2.2 m high, 5 to 20 degrees down, 60 to 100 degrees wide, nodding by 0.3 degrees.
The GPS drifts by 0.5 m, so that the position's error is mostly the camera's. Seeds under 1000 were used for tuning.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from survey import marks


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--drives", type=int, default=8)
    args, errors = parser.parse_args(), []
    for seed in range(args.first_seed, args.first_seed + args.drives):
        with tempfile.TemporaryDirectory() as folder:
            errors += marks.errors(Path(folder), seed, count=12)
    sized = [each for each in errors if each]
    print(f"Sized: {len(sized)} of {len(errors)} defects")
    for name in ("D00", "D40"):
        sizes, metres = np.transpose([each[1:] for each in sized if each[0] == name])
        median, most = np.quantile(np.abs(sizes), [0.5, 0.9])
        print(f"{name}: {len(sizes)}; size off by a median of {median:.1%}, 90% within {most:.1%}")
        print(f"  position off by a median of {np.median(metres):.2f} m; {np.mean(metres < 2):.0%} within 2 m")


if __name__ == "__main__":
    main()
