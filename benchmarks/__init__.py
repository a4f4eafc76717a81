"""Run a benchmark as a module, from the repository's root: `python -m benchmarks.survey.clock`."""

import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(REPOSITORY / "tests"))  # the simulations are shared with the tests
