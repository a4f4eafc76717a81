import numpy as np
import pytest

from rdd.survey.locate.camera import fit_camera
from survey import marks, painted


@pytest.mark.parametrize("backward", [False, True])
def test_marks_get_their_size_and_their_own_position(tmp_path, backward):
    _, sizes, metres = zip(*marks.errors(tmp_path, 2, count=4, backward=backward), strict=True)
    assert len(sizes) == 4 and np.median(np.abs(sizes)) < 0.2 and max(metres) < 2


def test_without_the_height_there_is_no_guess(drive):
    for defect in painted.properties(drive.results.defects):
        assert defect["size"] is defect["area_m2"] is defect["length_m"] is None


def test_flow_that_is_no_road_gives_no_camera():
    random = np.random.default_rng(0)
    assert fit_camera(np.column_stack([np.full(50, 1.5), random.uniform(-0.3, 0.3, (50, 8))]), 1.5) is None
