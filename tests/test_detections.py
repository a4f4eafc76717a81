import numpy as np
import pytest

from rdd.detections import Detections

FOUND = Detections(np.array([[0, 0, 1, 1], [2, 2, 5, 5]]), np.array([1, 0]), np.array([0.9, 0.4]), ("D00", "D10"))


@pytest.mark.parametrize("row", [1, -1, np.int64(1), [1], slice(1, None)])
def test_one_row_is_still_detections(row):
    one = FOUND[row]
    assert (len(one), one.names, one.boxes.tolist(), one.scores.tolist()) == (1, ["D00"], [[2, 2, 5, 5]], [0.4])


def test_a_loop_ends_after_the_last_box():
    assert [each.names for each in FOUND] == [["D10"], ["D00"]]
