"""Builds the package; its metadata is in pyproject.toml."""

import shutil
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py


class BuildWithZoo(build_py):
    """Ships the configs and tools in `rdd/.mim`, where OpenMMLab looks for a package's zoo."""

    def run(self) -> None:
        super().run()
        if self.editable_mode:
            return
        mim = Path(self.build_lib, "rdd", ".mim")
        shutil.rmtree(mim, ignore_errors=True)
        for folder in ("configs", "tools"):
            shutil.copytree(folder, mim / folder, ignore=shutil.ignore_patterns("__pycache__", "docs"))
        shutil.copy("model-index.yml", mim)


setup(cmdclass={"build_py": BuildWithZoo})
