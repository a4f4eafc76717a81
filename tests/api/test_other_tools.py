"""Other tools' predictions and ONNX files, and exports for other runtimes."""

import json
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import pytest

import rdd
from prediction_helpers import assert_same_boxes
from rdd.data.dataset import load_dataset
from rdd.errors import UserError
from rdd.inference.views import FramedView
from rdd.io.images import find_images, read_image
from rdd.io.predictions import read_predictions
from training_helpers import child_config, read_json, run_rdd

CLASSES = ("D00", "D10", "D20", "D40")


def converted(folder, data, form):
    assert run_rdd("data", "convert", data, "--to", form, "--out", folder / form).status == 0
    return folder / form


def boxes_of(run):
    for found in read_predictions(run / "predictions.jsonl"):
        for name, (x1, y1, x2, y2), score in zip(found.names, found.boxes.tolist(), found.scores, strict=True):
            yield Path(found.image), name, [x1, y1, x2 - x1, y2 - y1], score


def test_cocos_results_get_pycocotools_map(tmp_path, synthetic_data, finished_run):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    data, path = converted(tmp_path, synthetic_data, "coco"), tmp_path / "results.json"
    with redirect_stdout(StringIO()):
        truth = COCO(next(data.rglob("*val*.json")))
        images = {Path(each["file_name"]).name: number for number, each in truth.imgs.items()}
        classes = {each["name"]: number for number, each in truth.cats.items()}
        results = [
            {"image_id": images[image.name], "category_id": classes[name], "bbox": box, "score": score}
            for image, name, box, score in boxes_of(finished_run)
        ]
        path.write_text(json.dumps(results))
        theirs = COCOeval(truth, truth.loadRes(results), "bbox")
        theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    (row,) = rdd.compare(path, data=data).records()
    assert (row["mAP50-95"], row["mAP50"]) == pytest.approx(tuple(theirs.stats[:2]), abs=1e-6)
    assert row["Parameters"] is None and row["mAP50"] > 0.5


@pytest.mark.slow
def test_ultralytics_results_and_labels_stand_beside_a_run(tmp_path, synthetic_data, finished_run):
    data, results, labels = converted(tmp_path, synthetic_data, "yolo"), [], tmp_path / "predict/labels"
    labels.mkdir(parents=True)
    for image, name, (x, y, width, height), score in boxes_of(finished_run):
        label, box = CLASSES.index(name), [x, y, width, height]
        results.append(dict(image_id=image.stem, file_name=image.name, category_id=label + 1, bbox=box, score=score))
        with (labels / f"{image.stem}.txt").open("a") as file:
            print(label, *np.array([x + width / 2, y + height / 2, width, height]) / 96, score, file=file)
    (tmp_path / "predictions.json").write_text(json.dumps(results))
    sources = [finished_run, tmp_path / "predictions.json", labels.parent]
    table = rdd.compare(sources, data=data, curves=tmp_path / "a.pdf", out=tmp_path / "a.html")
    assert len(table.differences) == 6 and (tmp_path / "a.pdf").read_bytes().startswith(b"%PDF")
    assert all(
        np.abs([each.value, *each.over_images]).max() < 1e-3 for each in table.differences if "AP" in each.figure
    )
    assert "<th>Precision</th><th>Recall</th>" in (tmp_path / "a.html").read_text()

    run_rdd("score", labels, synthetic_data).assert_refused("numbers", "--alias")
    aliases = [f"--alias={number}={name}" for number, name in enumerate(CLASSES)]
    figures = json.loads(run_rdd("score", labels, synthetic_data, "--json", *aliases).out)
    assert figures["map50"] == pytest.approx(read_json(finished_run / "metrics.json")["map50"], abs=1e-3)
    run_rdd("compare", labels).assert_refused("--data")
    next(labels.iterdir()).write_text("0 0.5 0.5\n")
    run_rdd("score", labels, data).assert_refused("line 1")


def ultralytics_file(path, output, **metadata):
    """It gives `output` for any 64 x 64 picture."""
    graph = """<ir_version: 8, opset_import: ["" : 17]> g (float[1, 3, 64, 64] images) => (float%s output0)
    <float zero = {0.0}>
    { mean = ReduceMean<keepdims = 0>(images) none = Mul(mean, zero) output0 = Add(values, none) }"""
    values = np.array([output], np.float32)
    model = onnx.parser.parse_model(graph % list(values.shape))
    model.graph.initializer.append(onnx.numpy_helper.from_array(values, "values"))
    known = {"names": "{0: 'Pothole', 1: 'D00', 2: 'D10'}", "imgsz": "[64, 64]", "task": "detect"}
    onnx.helper.set_model_props(model, known | metadata)
    onnx.save(model, path)
    return path


# A picture of 128 x 64 lies in rows 16 to 48 of the input, or fills it if it is stretched.
OUTPUTS = {
    "grid": ([[16, 16], [28, 28], [16, 16], [8, 8], [0.9, 0.8], [0, 0], [0, 0]], {}),
    "end to end": ([[8, 24, 24, 32, 0.9, 0], [0] * 6], {"end2end": "True"}),
    "queries": ([[0.25, 0.375, 0.25, 0.25, 0.9, 0], [0] * 6], {"head": "RTDETRDecoder"}),
    "queries with all scores": ([[0.25, 0.375, 0.25, 0.25, 0.9, 0.1, 0], [0] * 7], {}),
}


@pytest.mark.parametrize("runtime", ["openvino", "onnx"])
@pytest.mark.parametrize("kind", OUTPUTS)
def test_each_form_of_ultralytics_export_is_decoded(tmp_path, kind, runtime):
    path = ultralytics_file(tmp_path / "a.onnx", OUTPUTS[kind][0], **OUTPUTS[kind][1])
    (found,) = rdd.Predictor(path, runtime=runtime).predict(np.zeros((64, 128, 3), np.uint8))
    assert found.names == ["D40"] and found.boxes.tolist() == [[16, 16, 48, 32]]


def test_what_such_a_file_cannot_do_is_refused(tmp_path):
    with pytest.raises(UserError, match="segment"):
        rdd.Predictor(ultralytics_file(tmp_path / "a.onnx", OUTPUTS["grid"][0], task="segment"))
    with pytest.raises(UserError, match="only 64 x 64"):
        rdd.Predictor(ultralytics_file(tmp_path / "b.onnx", OUTPUTS["grid"][0]), img_size=128)


@pytest.mark.slow
def test_such_a_file_teaches_the_classes_that_it_knows(tmp_path, tiny_config):
    from rdd.data.sample import write_sample

    photos = write_sample(tmp_path / "photos", images=4, size=64, seed=9)
    config = child_config(tmp_path, tiny_config, f"teacher_weight = 0\nunlabelled_sets = ({str(photos)!r},)")
    teacher = ultralytics_file(tmp_path / "a.onnx", OUTPUTS["grid"][0])
    result = run_rdd("train", config, "--teacher", teacher, "--epochs", 1, "--work-dir", tmp_path / "run")
    assert result.status == 0 and "does not know D20" in result.err, result.err
    labelled = read_predictions(next(tmp_path.glob("run/teacher_labels/*.jsonl")))
    assert len(labelled) == 4 and {name for each in labelled for name in each.names} == {"D40"}


# Of those that onnx-tensorrt's operators.md marks as supported, the ones that our YOLOs need.
TENSORRT = """Add Cast Concat Constant ConstantOfShape Conv CumSum Div Equal Expand Gather GatherND Identity MatMul
MaxPool Mul NonMaxSuppression Pad Pow Range ReduceMax ReduceMean ReduceSum Relu Reshape Resize Shape Sigmoid
Slice Softmax Split Squeeze Sub TopK Transpose Unsqueeze Where"""


@pytest.mark.parametrize("static", ["64x96", None])
@pytest.mark.slow
def test_an_export_with_nms_gives_ready_boxes_in_bare_onnx_runtime(tmp_path, learnt_run, synthetic_data, static):
    import onnxruntime

    exported = rdd.export(learnt_run, to="onnx", out=tmp_path / "a.onnx", static=static, nms=True)
    graph = onnx.load(exported).graph
    assert {node.op_type for node in graph.node if "images" in node.input} == {"Cast"}
    assert {node.op_type for node in graph.node} <= set(TENSORRT.split())
    session, model = (
        onnxruntime.InferenceSession(exported.path),
        rdd.Predictor(learnt_run, runtime="torch", img_size=96),
    )
    for path in find_images(synthetic_data)[:4]:
        pixels = np.ascontiguousarray(read_image(path).pixels[:64])
        ((rows,),), (expected,) = session.run(None, {"images": pixels[None, ..., ::-1].copy()}), model.predict(pixels)
        kept = rows[: len(expected)]
        assert rows.shape == (300, 6) and not rows[len(expected) :].any()
        np.testing.assert_allclose(kept[:, :4].clip(0, [96, 64] * 2), expected.boxes, atol=0.05)
        np.testing.assert_allclose(kept[:, 4:], np.column_stack([expected.scores, expected.labels]), atol=1e-4)
    assert len(expected)
    assert_same_boxes(next(rdd.Predictor(exported, img_size=96).predict(pixels)), expected)


def test_a_fixed_input_is_filled_and_undone():
    view = FramedView((0, 0, 200, 200), 96, shape=(64, 96))
    assert view.letterbox.shape == (64, 96) and view.restore(np.array([[16, 0, 80, 32]])).tolist() == [[0, 0, 200, 100]]
    for wrong in ("100x96", "64"):
        with pytest.raises(UserError, match="multiples of 32"):
            rdd.export("rdd_yolo_mobile", to="onnx", out="a.onnx", static=wrong)


@pytest.mark.slow
def test_folding_tracing_and_the_batch_leave_f1_alone(learnt_run, synthetic_data):
    rows = run_rdd("experiments", learnt_run, "--data", synthetic_data, "--device", "cpu").out.splitlines()[2:]
    scores = {row.split()[-3] for row in rows}
    assert len(rows) == 5 and len(scores) == 1 and float(*scores) > 0.5


def test_the_check_counts_image_sizes(synthetic_data, tmp_path):
    figures = json.loads(run_rdd("data", "check", synthetic_data, "--json", "--out", tmp_path).out)
    assert figures["image_sizes"] == {"Synthetic": {"96x96": len(load_dataset(synthetic_data).labelled)}}
