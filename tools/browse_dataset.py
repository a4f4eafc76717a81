"""mmdet's browse_dataset, with this package's configs and components; see --help."""

import runpy
from importlib.resources import files

import rdd.plugin  # noqa: F401

if __name__ == "__main__":
    runpy.run_path(str(files("mmdet") / ".mim/tools/analysis_tools/browse_dataset.py"), run_name="__main__")
