"""mmdet's print_config, with this package's configs and components; see --help."""

import runpy
from importlib.resources import files

import rdd.plugin  # noqa: F401

if __name__ == "__main__":
    runpy.run_path(str(files("mmdet") / ".mim/tools/misc/print_config.py"), run_name="__main__")
