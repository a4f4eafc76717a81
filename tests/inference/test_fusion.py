import numpy as np
import pytest
import torch
from torchvision.ops import batched_nms

from rdd.detections import Detections
from rdd.inference.decoding import candidates
from rdd.inference.fusion import nms, weighted_box_fusion

CLASSES = ("D00", "D10")


def found(boxes, labels, scores):
    return Detections(np.array(boxes, np.float32).reshape(-1, 4), np.array(labels, int), np.array(scores), CLASSES)


@pytest.mark.parametrize(("count", "iou"), [(0, 0.5), (50, 0.3), (1000, 0.2), (1000, 0.7), (400, 1.0)])
def test_nms_is_torchvisions(count, iou):
    rng = np.random.default_rng(count)
    corners = rng.uniform(0, 100, (count, 2))
    boxes = found(
        np.hstack([corners, corners + rng.uniform(5, 60, (count, 2))]), rng.integers(2, size=count), rng.random(count)
    )
    kept = batched_nms(*map(torch.from_numpy, (boxes.boxes.astype(float), boxes.scores, boxes.labels)), iou)[:300]
    np.testing.assert_array_equal(nms(boxes, iou).boxes, boxes.boxes[kept.numpy()])


def test_weighted_fusion_averages_corners_and_marks_down_a_lone_box():
    first = found([[0, 0, 100, 100], [200, 0, 300, 100]], [0, 0], [0.9, 0.8])
    second = found([[8, 0, 108, 100], [0, 0, 100, 100]], [0, 1], [0.3, 0.2])
    fused = weighted_box_fusion([first, second])
    np.testing.assert_allclose(fused.boxes, [[2, 0, 102, 100], [200, 0, 300, 100], [0, 0, 100, 100]], atol=1e-4)
    assert (fused.names, fused.scores) == (["D00", "D00", "D10"], pytest.approx([0.6, 0.4, 0.1]))
    assert not len(weighted_box_fusion([first[:0], second[:0]]))


def test_a_box_counts_for_several_classes_only_on_request():
    boxes, scores = np.arange(8.0).reshape(4, 2), np.array([[0.3, 0.1], [0.5, 0.2]])
    assert candidates(boxes, scores, CLASSES, 0.3, multi_label=False).names == ["D10"]
    assert candidates(boxes, scores, CLASSES, 0.3, multi_label=True).names == ["D00", "D10"]
