import numpy as np
import pytest

from prediction_helpers import model_file, road  # noqa: F401
from rdd import zoo
from rdd.inference.runtimes import openvino
from rdd.predictor.networks import Weights, find_model, load_runtime

# ruff: noqa: F811  (pytest finds the imported fixture by its name)


@pytest.mark.parametrize("bundled", [False, True])
def test_boxes_that_reach_the_threshold_are_those_of_the_whole_network(model_file, bundled):
    path = find_model(zoo.DEFAULT_MODEL) if bundled else model_file
    image = road(96, 320)[None]
    whole = openvino.compile_plainly(openvino.from_onnx(Weights(path, ()).to_onnx()))(image)
    runtime, _ = load_runtime(path, "openvino", "cpu", "fp32", ())
    best = whole["scores"][0].max(axis=0)
    for threshold in [1, *np.sort(best)[[-1, -3, -10, -100]], best[0], best[12 * 40 - 1], 0]:
        boxes, scores, *_ = runtime(image, threshold)
        np.testing.assert_allclose(scores, whole["scores"], atol=1e-4)
        np.testing.assert_allclose(boxes[..., best >= threshold], whole["boxes"][..., best >= threshold], atol=0.01)
    skipped = ~np.isclose(runtime(image, 1)[0], whole["boxes"], atol=0.01).all(axis=1)
    assert skipped.mean() > 0.9
