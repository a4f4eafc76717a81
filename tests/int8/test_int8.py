"""A model file's calibration, from the commands that add it to the predictions that use it."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
import safetensors.numpy

from prediction_helpers import assert_same_boxes, model_file, road  # noqa: F401
from rdd import Predictor
from rdd.cli.survey import load_detector
from rdd.data.dataset import load_dataset
from rdd.data.sample import write_sample
from rdd.errors import UserError
from rdd.int8 import calibrating, quantization, runtime
from rdd.int8.calibration import CALIBRATION_KEY, Trial, read_calibration, write_calibration
from rdd.io.integrity import with_checksum
from rdd.io.model_file import read_metadata
from rdd.scoring import score
from training_helpers import run_rdd

# ruff: noqa: F811  (pytest finds the imported fixture by its name)

needs_int8 = pytest.mark.skipif(not runtime.gains_from_int8(), reason="this processor does not use int8")
PROVEN = Trial(0.5, 0.496, 200, 300)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_sample(tmp_path_factory.mktemp("int8") / "data", images=60, size=96, seed=2)


@pytest.fixture(scope="module")
def calibrated(data, learnt_run):
    path = shutil.copy(learnt_run / "best.safetensors", data.with_name("best.safetensors"))
    result = run_rdd("calibrate", path, "--data", data)
    assert result.status == 0 and "too few to tell" in result.out, result.err
    return path


def with_trial(calibrated, folder, trial):
    path = shutil.copy(calibrated, folder / "copy.safetensors")
    write_calibration(path, replace(read_calibration(path), trial=trial))
    return path


def rewritten(source, target, tensors=None, **metadata):
    tensors = tensors or safetensors.numpy.load_file(source)
    target.write_bytes(
        with_checksum(lambda each: safetensors.numpy.save(tensors, each), read_metadata(source) | metadata)
    )
    return target


@pytest.mark.slow
def test_the_weights_and_the_fp32_boxes_stay(calibrated, learnt_run, data):
    source = learnt_run / "best.safetensors"
    assert read_metadata(source).items() < read_metadata(calibrated).items()  # with the weights' checksum
    photo = next(image.path for image in load_dataset(data).images("val") if len(image.truth))
    (found,) = Predictor(calibrated, precision="fp32", score_thr=0.05, device="cpu").predict(photo)
    assert_same_boxes(found, next(Predictor(source, runtime="torch", score_thr=0.05, device="cpu").predict(photo)))


@needs_int8
@pytest.mark.slow
def test_the_trial_is_what_a_user_measures(calibrated, data):
    trial, truths = read_calibration(calibrated).trial, [image.truth for image in load_dataset(data).images("val")]
    for precision, recorded in (("fp32", trial.fp32_map50), ("int8", trial.int8_map50)):
        predictor = Predictor(calibrated, precision=precision, score_thr=0.001, multi_label=True, device="cpu")
        found = list(predictor.predict(truth.image for truth in truths))
        assert precision in predictor.runtime
        assert score(found, truths, [""] * len(truths)).map50 == pytest.approx(recorded, abs=1e-3)
    assert 0 < trial.fp32_map50 < trial.int8_map50 + 0.05


@needs_int8
@pytest.mark.parametrize(
    ("trial", "is_default"),
    [(PROVEN, True), (replace(PROVEN, int8_map50=0.494), False), (replace(PROVEN, boxes=20), False)],
)
def test_int8_is_the_default_only_where_it_is_proven(calibrated, tmp_path, trial, is_default):
    assert ("int8" in Predictor(with_trial(calibrated, tmp_path, trial), device="cpu").runtime) == is_default


@needs_int8
def test_a_survey_uses_int8_where_it_is_proven(calibrated, tmp_path):
    finder = load_detector(str(with_trial(calibrated, tmp_path, PROVEN)), {"tta": False, "large": None}, "cpu", [])
    assert "int8" in finder.predict.__self__.runtime


@needs_int8
@pytest.mark.slow
def test_new_shapes_need_neither_the_file_nor_a_certain_order(calibrated, tmp_path):
    model, pictures = with_trial(calibrated, tmp_path, PROVEN), [road(96, 96), road(64, 96), road(96, 54)]
    first, second = (Predictor(model, device="cpu", score_thr=0) for _ in range(2))
    model.unlink()
    for one, other in zip(first.predict(pictures), reversed(list(second.predict(pictures[::-1]))), strict=True):
        assert len(one) and np.array_equal(one.boxes, other.boxes) and np.array_equal(one.scores, other.scores)


@pytest.mark.slow
def test_an_onnx_export_that_was_quantized_afterwards_runs_as_int8(model_file, tmp_path):
    path = tmp_path / "model.onnx"
    assert run_rdd("export", model_file, "--to", "onnx", "--out", path).status == 0
    model = onnx.load(path)
    nodes = model.graph.node
    index = next(index for index, node in enumerate(nodes) if node.op_type == "Conv")
    source, nodes[index].input[0] = nodes[index].input[0], "restored"
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(1 / 255, np.float32), "scale"))
    nodes.insert(index, onnx.helper.make_node("DequantizeLinear", ["rounded", "scale"], ["restored"]))
    nodes.insert(index, onnx.helper.make_node("QuantizeLinear", [source, "scale"], ["rounded"]))
    onnx.save(model, path)
    predictor = Predictor(path, device="cpu", score_thr=0)
    assert "int8" in predictor.runtime and len(next(predictor.predict(road(96, 96))))


WITHOUT_VNNI = """
import numpy as np, openvino as ov
from rdd.inference.runtimes import openvino
from rdd.int8 import quantization, runtime
from rdd.int8.calibration import QuantParams

def error(channels, size, stride, groups, zero):
    '''Of the largest inputs, as a share of the largest sum.'''
    source = ov.opset13.parameter([1, groups * channels, 9, 9], np.float32)
    source.output(0).set_names({"source"})
    weights = np.random.default_rng(0).uniform(-0.3, 1, (groups, 16 if channels > 1 else 1, channels, size, size))
    layer = ov.opset13.group_convolution if groups > 1 else ov.opset13.convolution
    filters = weights.astype(np.float32) if groups > 1 else weights[0].astype(np.float32)
    model = ov.Model(layer(source, filters, [stride] * 2, [0, 0], [0, 0], [1, 1]), [source])
    params = QuantParams(zero, np.ones(groups * channels), np.full(groups * channels, 255.0 - zero))
    network = openvino.compile_plainly(quantization.quantized(model, {"source": params}))
    sums = network(np.full(source.shape, 255.0 - zero))[0]
    exact = (255 - zero) * weights.sum((2, 3, 4)).reshape(-1, 1, 1)
    return np.abs(sums - exact).max() / exact.max()

layers = [(3, 3, 2, 1), (64, 1, 1, 1), (30, 3, 1, 1), (33, 3, 2, 1), (1, 5, 1, 32), (8, 3, 1, 2)]
print(runtime.gains_from_int8(), max(error(*layer, zero) for layer in layers for zero in (0, 16, 128)))
quantization.LARGEST_PAIR = 256
print(error(*layers[1], 0))
"""


@needs_int8
@pytest.mark.slow
def test_no_sum_overflows_on_a_processor_without_vnni():
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2", "OV_CPU_MAX_ISA": "AVX2"}
    gains, error, unguarded = subprocess.check_output([sys.executable, "-c", WITHOUT_VNNI], env=environment).split()
    assert gains == b"True" and float(error) < 1e-4 and float(unguarded) > 0.01


def test_rounding_keeps_each_kernels_sum():
    weights = np.random.default_rng(0).uniform(-127, 127, (8, 6, 3, 3))
    weights[0, 0, 0] = 127, -127, 0
    whole = quantization._whole_kernels(weights)
    assert np.array_equal(whole, whole.astype(np.int8)) and np.abs(whole - weights).max() < 1
    assert np.abs((whole - weights).sum((2, 3))).max() <= 0.5


def test_a_processor_that_would_overflow_gets_no_int8(calibrated, tmp_path, monkeypatch):
    monkeypatch.setattr(runtime, "has_exact_int8", lambda: False)
    model = with_trial(calibrated, tmp_path, PROVEN)
    assert "int8" not in Predictor(model, device="cpu").runtime
    with pytest.raises(UserError, match="overflow"):
        Predictor(model, precision="int8")


@needs_int8
@pytest.mark.slow
def test_a_first_run_needs_no_pytorch(calibrated, data, tmp_path):
    program = "import sys, rdd.cli\ntry: rdd.cli.main()\nfinally: assert 'torch' not in sys.modules"
    photo, model = next(data.rglob("*.jpg")), with_trial(calibrated, tmp_path, PROVEN)
    options = ["--model", model, "--device", "cpu", "--img-size", "160", "--score-thr", "0.001"]
    environment = os.environ | {"RDD_CACHE_DIR": str(tmp_path / "empty")}
    command = [sys.executable, "-c", program, "predict", photo, *options]
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0 and "OpenVINO, int8," in run.stderr, run.stderr
    assert json.loads(run.stdout)["detections"]


@pytest.mark.slow
def test_layers_are_left_in_floating_point_until_the_loss_is_small(calibrated, data, tmp_path, monkeypatch):
    """One layer gets a scale that is far too coarse."""
    measure, name = calibrating._measure, list(read_calibration(calibrated).params)[1]

    def spoilt(*args):
        params = measure(*args)
        return params | {name: params[name]._replace(scale=1000 * params[name].scale)}

    monkeypatch.setattr(calibrating, "_measure", spoilt)
    monkeypatch.setattr(calibrating, "MIN_BOXES", 1)
    monkeypatch.setattr(calibrating, "FLOAT_LAYERS", (1, 2))
    monkeypatch.setattr(calibrating, "RUN_LAYERS", 32)
    monkeypatch.setattr(quantization, "layer_sources", lambda model, all=quantization.layer_sources: all(model)[:4])
    path = shutil.copy(calibrated, tmp_path / "best.safetensors")
    result = run_rdd("calibrate", tmp_path, "--data", data)
    plain, mended = map(float, re.findall(r"([\d.]+) in int8 with", result.err)[:2])
    assert name not in read_calibration(path).params and plain < 0.5 * mended


def test_other_weights_do_not_inherit_a_calibration(calibrated, tmp_path):
    tensors = {name: np.array(2 * tensor) for name, tensor in safetensors.numpy.load_file(calibrated).items()}
    assert read_calibration(rewritten(calibrated, tmp_path / "same.safetensors"))
    assert read_calibration(rewritten(calibrated, tmp_path / "other.safetensors", tensors)) is None


def test_damage_is_refused(calibrated, tmp_path):
    cut = {CALIBRATION_KEY: read_metadata(calibrated)[CALIBRATION_KEY][:1000]}
    with pytest.raises(UserError, match="damaged calibration"):
        Predictor(rewritten(calibrated, tmp_path / "cut.safetensors", **cut), device="cpu")
    (tmp_path / "zeros.safetensors").write_bytes(calibrated.read_bytes()[:-100] + bytes(100))
    with pytest.raises(UserError, match="checksum"):
        Predictor(tmp_path / "zeros.safetensors", device="cpu")


@pytest.mark.slow
def test_training_calibrates_its_best_model(tiny_config, tmp_path):
    result = run_rdd("train", tiny_config, "--int8", "--epochs", "1", "--work-dir", tmp_path, "--device", "cpu")
    assert result.status == 0, result.err
    tested = json.loads((tmp_path / "metrics.json").read_text())
    assert read_calibration(tmp_path / "best.safetensors").trial.fp32_map50 == pytest.approx(tested["map50"], abs=1e-3)


def test_mistakes(model_file, calibrated, data, learnt_run):
    run_rdd("predict", data, "--model", model_file, "--precision", "int8").assert_refused("rdd calibrate")
    run_rdd("predict", data, "--model", calibrated, "--precision", "int8", "--runtime", "onnx").assert_refused("CPU")
    for model in ("rdd_yolo_mobile", next(learnt_run.glob("*.pth"))):
        run_rdd("calibrate", model, "--data", data).assert_refused(".safetensors")
