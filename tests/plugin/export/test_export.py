import json
from functools import cache

import cv2
import numpy as np
import onnxruntime
import pytest

from prediction_helpers import assert_same_boxes, model_file, road  # noqa: F401
from rdd import Predictor
from training_helpers import run_rdd

# ruff: noqa: F811  (pytest finds the imported fixture by its name)

SHAPES = [road(96, 96), road(200, 70), road(50, 130)]


@cache
def exported(model, to, name):
    result = run_rdd("export", model, "--to", to, "--out", model.with_name(name))
    assert result.status == 0, result.err
    return model.with_name(name)


@cache
def by_pytorch(model):
    return list(Predictor(model, runtime="torch", device="cpu").predict(SHAPES))


@pytest.mark.parametrize(
    ("to", "name", "runtime"),
    [
        ("onnx", "model.onnx", "auto"),
        ("onnx", "model.onnx", "onnx"),
        ("openvino", "folder", "auto"),
        ("openvino", "named.xml", "auto"),
        ("torch", "traced.pt", "auto"),
    ],
)
@pytest.mark.slow
def test_an_export_alone_gives_pytorchs_boxes(model_file, to, name, runtime):
    predictor = Predictor(exported(model_file, to, name), runtime=runtime, precision="fp32", device="cpu")
    assert (predictor.classes, predictor.img_size, predictor.score_thr) == (("D00", "D10", "D20", "D40"), 96, 0.6)
    for found, expected in zip(predictor.predict(SHAPES), by_pytorch(model_file), strict=True):
        assert_same_boxes(found, expected)


def test_the_onnx_file_runs_in_batches_without_this_package(model_file):
    session = onnxruntime.InferenceSession(exported(model_file, "onnx", "model.onnx"))
    info = json.loads(session.get_modelmeta().custom_metadata_map["rdd"])
    boxes, scores = session.run(None, {"images": np.stack([road(96, 96, seed=1), SHAPES[0]])[..., ::-1].copy()})
    label, best = np.unravel_index(scores[1].argmax(), scores[1].shape)
    expected = by_pytorch(model_file)[0]
    assert info["classes"][label] == expected.names[0]
    np.testing.assert_allclose(boxes[1, :, best].clip(0, 96), expected.boxes[0], atol=0.1)


@pytest.mark.slow
def test_int8_stays_near_its_source(model_file, tmp_path):
    for seed in range(4):
        cv2.imwrite(str(tmp_path / f"{seed}.png"), road(96, 96, seed))
    result = run_rdd("export", model_file, "--to", "openvino", "--int8", "--data", tmp_path, "--out", tmp_path / "int8")
    assert result.status == 0, result.err
    assert result.out.startswith("Wrote") and "mAP50" in result.out
    predictor = Predictor(tmp_path / "int8")
    assert "int8" in predictor.runtime
    for found, expected in zip(predictor.predict(SHAPES[:2]), by_pytorch(model_file), strict=False):
        assert found.scores[0] == pytest.approx(expected.scores[0], abs=0.05)


def test_mistakes(model_file, tmp_path):
    onnx = exported(model_file, "onnx", "model.onnx")
    before = onnx.read_bytes()
    run_rdd("export", model_file, "--to", "onnx", "--out", onnx).assert_refused("already exists")
    run_rdd("export", model_file, "--to", "openvino", "--out", model_file).assert_refused("already exists")
    run_rdd("export", model_file, "--to", "onnx", "--out", tmp_path / "a.pt").assert_refused(".onnx")
    run_rdd("export", model_file, "--to", "openvino", "--int8", "--out", tmp_path).assert_refused("--data")
    run_rdd("export", onnx, "--to", "openvino", "--out", tmp_path).assert_refused("already an ONNX export")
    assert onnx.read_bytes() == before and not any(tmp_path.iterdir())

    (tmp_path / "cut.onnx").write_bytes(before[:1000])
    run_rdd("predict", model_file, "--model", tmp_path / "cut.onnx").assert_refused("cut.onnx", "damaged")
    run_rdd("predict", model_file, "--model", onnx, "--runtime", "torch").assert_refused("openvino or onnx")
