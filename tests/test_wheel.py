"""The package as users get it: built, unpacked elsewhere, and used from an empty folder."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

import pages
import rdd
from training_helpers import REPOSITORY

TUTORIAL = "docs/tutorials/new_block.md"
# One process runs all the commands, since each would take seconds to import OpenMMLab.
DRIVER = """
import sys, rdd.cli
assert rdd.cli.__file__.startswith(sys.argv[1]), rdd.cli.__file__
for command in {commands!r}:
    try:
        rdd.cli.main(command)
    except SystemExit as stop:
        assert stop.code == 0, command
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    root = tmp_path_factory.mktemp("wheel")
    ignored = shutil.ignore_patterns(".*", "work_dirs", "build", "dist", "*.egg-info", "__pycache__", "tests")
    for name in ("projects", "configs", "tools"):
        shutil.copytree(REPOSITORY / name, root / "source" / name, ignore=ignored)
    for name in ("pyproject.toml", "setup.py", "model-index.yml", "README.md", "MANIFEST.in"):
        shutil.copy(REPOSITORY / name, root / "source")
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=root / "source", check=True, capture_output=True)
    zipfile.ZipFile(next(root.glob("*.whl"))).extractall(root / "site")
    return root / "site"


def run_installed(site, folder, commands):
    program = [sys.executable, "-P", "-c", DRIVER.format(commands=commands), str(site)]
    done = subprocess.run(
        program, cwd=folder, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.mark.slow
def test_the_bundled_model_predicts_from_the_wheel_as_from_the_checkout(installed, tmp_path, synthetic_data):
    from rdd import Predictor
    from rdd.io.predictions import read_predictions

    command = ["predict", str(synthetic_data), "--score-thr", "0.001", "--precision", "fp32", "--out", "found.jsonl"]
    run_installed(installed, tmp_path, [command])
    found = read_predictions(tmp_path / "found.jsonl")[0]
    (expected,) = Predictor(score_thr=0.001, precision="fp32").predict(found.image)
    assert len(found) and found.scores == pytest.approx(expected.scores, abs=1e-4)


@pytest.mark.slow
def test_the_wheel_has_the_packages_version_and_none_of_the_manuals_tools(installed):
    assert [path.name for path in installed.glob("*.dist-info")] == [f"rdd_yolo-{rdd.__version__}.dist-info"]
    assert (installed / "rdd/.mim/tools/train.py").exists() and not (installed / "rdd/.mim/tools/docs").exists()


@pytest.mark.slow
def test_the_tutorial_on_a_new_block_works_from_an_empty_folder(installed, tmp_path):
    """Up to its real data, for which see test_tutorials.py."""
    pages.save_files(TUTORIAL, tmp_path)
    commands, text = pages.commands(TUTORIAL), pages.read(TUTORIAL)
    shorter = {"data": "--images 24", "train": "--epochs 1", "study": "--epochs 1 --seeds 1 --jobs 1"}
    generated = commands[: commands.index(["rdd", "data", "download"])]
    done = run_installed(installed, tmp_path, [[*words[1:], *shorter.get(words[1], "").split()] for words in generated])
    assert re.search(r"`(New tensors.*?)`", text)[1] in done.stderr
    for model in ("plain", "with_eca"):
        parameters = re.search(rf"^\| {model} .* ([\d,]+) \|$", text, re.MULTILINE)[1]
        assert re.search(rf"^{model} .* {parameters} ", done.stdout, re.MULTILINE)
    for result in ("work_dirs/with_eca/predictions.jpg", "found.csv", "study/curves.png", "study/table.tex"):
        assert result in text and (tmp_path / result).exists()
    (tmp_path / "eca.py").unlink()
    run_installed(installed, tmp_path, [["test", "work_dirs/with_eca/config.py", "work_dirs/with_eca"]])
