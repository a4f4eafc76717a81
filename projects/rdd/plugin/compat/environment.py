"""mmengine logs the compilers that it finds. On Windows without Visual C++, its search ends in an error."""

import sys
from importlib import import_module
from typing import Any

import torch


def apply() -> None:
    runner: Any = import_module("mmengine.runner.runner")
    collect_env = runner.collect_env

    def collect_what_there_is() -> dict[str, Any]:
        try:
            return collect_env()
        except Exception as error:  # its type varies with setuptools' version, and logging must not stop a run
            return {"sys.platform": sys.platform, "Python": sys.version, "PyTorch": torch.__version__, "Error": error}

    runner.collect_env = collect_what_there_is
