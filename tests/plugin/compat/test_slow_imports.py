import subprocess
import sys

import pytest

PROGRAM = """
import builtins, sys
stock_import = builtins.__import__
import rdd.plugin
assert builtins.__import__ is stock_import
assert not {"matplotlib.pyplot", "scipy.optimize", "seaborn", "sklearn", "transformers"} & set(sys.modules)

from mmdet.models.task_modules.assigners.hungarian_assigner import linear_sum_assignment
from mmdet.models.task_modules.tracking.kalman_filter import scipy
from mmdet.utils.mot_error_visualize import plt
assert linear_sum_assignment([[5, 1], [1, 5]])[1].tolist() == [1, 0]
assert scipy.linalg.solve_triangular([[2.0]], [6.0]).tolist() == [3]
plt.rcParams["figure.dpi"] = 33
assert sys.modules["matplotlib"].rcParams["figure.dpi"] == 33

from mmengine.registry import OPTIMIZERS
assert OPTIMIZERS.build(dict(type="Adafactor", params=[1], lr=2)) == {"params": [1], "lr": 2}
"""


@pytest.mark.slow
def test_mmdet_gets_its_libraries_when_it_uses_them(tmp_path):
    (tmp_path / "transformers.py").write_text("Adafactor = dict")
    run = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
