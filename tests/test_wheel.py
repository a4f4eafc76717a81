"""The package as users get it: built, unpacked elsewhere, and used from an empty folder."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile

import pytest

from training_helpers import REPOSITORY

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
def test_the_page_on_own_modules_works_word_for_word(installed, tmp_path):
    page = (REPOSITORY / "docs/own_module.md").read_text()
    for name, code in re.findall(r"`(\S+\.py)`\n```python\n(.*?)```", page, re.S):
        (tmp_path / name).write_text(code)
    commands = [shlex.split(line)[1:] for line in re.search(r"```bash\n(.*?)```", page, re.S)[1].splitlines()]
    done = run_installed(installed, tmp_path, commands)
    assert re.search(r"`(New tensors.*?)`", page)[1] in done.stderr
    assert re.search(r"work_dirs/with_eca .* 3,395,281 ", done.stdout) and re.search(
        r"work_dirs/plain .* 3,395,278 ", done.stdout
    )
    (tmp_path / "eca.py").unlink()
    run_installed(installed, tmp_path, [["test", "work_dirs/with_eca/config.py", "work_dirs/with_eca"]])
