"""What the two heads learn, and that no path suppresses the one that predicts."""

import numpy as np
import pytest
import torch

from prediction_helpers import assert_same_boxes, lively_model
from rdd import Predictor
from rdd.detections import box_iou
from rdd.io.predictions import read_predictions
from rdd.plugin.loader import padded
from rdd.plugin.weights.files import save_model_file
from rdd.plugin.weights.pretrained import load_pretrained
from training_helpers import child_config, run_rdd, shipped_model

NARROW = {"widen_factor": 0.0625, "deepen_factor": 0.1, "img_size": 96}


def test_one_head_learns_one_prior_of_a_box_and_only_the_other_trains_the_features():
    torch.manual_seed(0)
    head = shipped_model("yolov10l", **NARROW).bbox_head
    widths = enumerate(head.head_module.in_channels)
    features = [torch.randn(2, width, 8 >> level, 8 >> level, requires_grad=True) for level, width in widths]
    rows = padded(torch.tensor([[0.0, 3, 6, 10, 60, 56]]))
    for each, positives in ((head, 1), (head.one_to_many, 10)):
        outputs = each.head_module.flat_outputs(features)
        (gradient,) = torch.autograd.grad(each.mean_losses(outputs, rows)[0]["loss_bbox"], outputs.bins)
        assert gradient.flatten(2).any(2).sum() == positives

    losses = head.loss(features, {"padded": rows})
    sum(loss for name, loss in losses.items() if name.endswith("_one")).backward()
    assert features[0].grad is None and all(each.grad is not None for each in head.head_module.parameters())
    sum(loss for name, loss in losses.items() if not name.endswith("_one")).backward()
    assert features[0].grad.any() and all(each.grad is not None for each in head.parameters())


def test_both_heads_take_over_the_classes_that_they_know(tmp_path):
    old, info = lively_model("yolov10l", classes=("car", "D40"), **NARROW)
    save_model_file(tmp_path / "old.safetensors", old.state_dict(), info)
    new = shipped_model("yolov10l", **NARROW)
    account, _ = load_pretrained(new, str(tmp_path / "old.safetensors"), ("D00", "D10", "D20", "D40"))
    assert "New tensors: none" in account
    for name in ("bbox_head", "bbox_head.one_to_many"):
        before, after = (each.get_submodule(f"{name}.head_module.cls_preds.1.2").weight for each in (old, new))
        assert torch.equal(after[3], before[1])


@pytest.mark.parametrize("runtime", ["torch", "openvino", "onnx"])
def test_testing_and_predicting_keep_the_same_overlapping_boxes(tested, runtime):
    weights, expected = tested
    options = {"runtime": runtime, "precision": "fp32", "multi_label": True, "score_thr": 0.001}
    (found,) = Predictor(weights, **options).predict(expected.image)
    assert_same_boxes(found, expected)
    assert np.triu(box_iou(found.boxes, found.boxes) * (found.labels[:, None] == found.labels), 1).max() > 0.9


@pytest.fixture(scope="module")
def tested(tmp_path_factory, synthetic_data):
    folder = tmp_path_factory.mktemp("yolov10")
    model, info = lively_model("yolov10l", **NARROW)
    save_model_file(folder / "model.safetensors", model.state_dict(), info)
    settings = NARROW | {"workers": 0, "sibling_sets": ()}
    config = child_config(folder, "rdd::yolov10l.py", "\n".join(f"{key} = {value}" for key, value in settings.items()))
    result = run_rdd("test", config, folder / "model.safetensors", "--data", synthetic_data, "--work-dir", folder)
    assert result.status == 0, result.err
    return folder / "model.safetensors", read_predictions(folder / "predictions.jsonl")[0]
