import numpy as np
import pytest

from prediction_helpers import model_file, road  # noqa: F401
from rdd.predictor.networks import load_runtime

# ruff: noqa: F811  (pytest finds the imported fixture by its name)


@pytest.mark.parametrize("precision", ["auto", "fp32"])
def test_only_levels_without_a_candidate_are_skipped(model_file, precision):
    runtime, _ = load_runtime(model_file, "openvino", "cpu", precision, ())
    image = road(96, 64)[None]
    (all_boxes,), (all_scores,) = runtime(image)
    levels = np.split(np.arange(8 * 12 + 4 * 6 + 2 * 3), [8 * 12, 8 * 12 + 4 * 6])
    best = [all_scores[:, level].max() for level in levels]
    for threshold in [1, *best, 0]:
        (boxes,), (scores,) = runtime(image, threshold)
        np.testing.assert_array_equal(scores, all_scores)
        for level, score in zip(levels, best, strict=True):
            if not 0.9 * threshold < score < threshold:
                assert np.array_equal(boxes[:, level], all_boxes[:, level]) == (score >= threshold)
