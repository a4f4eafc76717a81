import json

import numpy as np
import pytest
from PIL import Image

from rdd.scoring import score
from rdd.scoring.plots import save_plots
from scoring_helpers import CLASSES, coco_evaluation, image, random_dataset


@pytest.mark.parametrize("seed", range(3))
def test_ap_is_that_of_pycocotools(seed):
    predictions, truths = random_dataset(seed)
    result = score(predictions, truths, ["Japan"] * 12 + ["India"] * 12).to_dict()
    for metrics, rows in ((result, slice(None)), (result["per_country"]["India"], slice(12, None))):
        precision = coco_evaluation(predictions[rows], truths[rows]).eval["precision"]
        assert metrics["map50"] == pytest.approx(precision[0][precision[0] >= 0].mean(), abs=1e-9)
        assert metrics["map50_95"] == pytest.approx(precision[precision >= 0].mean(), abs=1e-9)
    assert result["per_class"]["D40"]["map50"] is None
    assert result["map50"] == pytest.approx(np.mean([result["per_class"][name]["map50"] for name in CLASSES[:3]]))


def test_best_f1_is_the_maximum_over_pycocotools_matches():
    predictions, truths = random_dataset(3)
    images = [each for each in coco_evaluation(predictions, truths, max_boxes=400).evalImgs if each]
    scores = np.concatenate([each["dtScores"] for each in images])
    hits = np.concatenate([each["dtMatches"][0] > 0 for each in images])
    boxes = sum(map(len, truths))
    best = max(2 * hits[scores >= cut].sum() / ((scores >= cut).sum() + boxes) for cut in set(scores))
    metrics = score(predictions, truths, ["Japan"] * 24).overall
    assert (metrics.best_f1, metrics.f1) == pytest.approx((best, best))


def test_counts_at_a_given_threshold():
    truths = [image([[0, 0, 10, 10], [20, 0, 30, 10], [50, 0, 60, 10]], [0, 1, 2]), image()]
    predictions = [
        # IoU exactly 0.5, its duplicate, the wrong class, and a right box under the threshold
        image([[0, 0, 10, 5], [0, 0, 10, 10], [20, 0, 30, 10], [50, 0, 60, 10]], [0, 0, 3, 2], [0.9, 0.8, 0.7, 0.4]),
        image([[0, 0, 5, 5]], [0], [0.5]),
    ]
    report = score(predictions, truths, ["Czech", "China"], score_thr=0.5)
    assert (report.overall.precision, report.overall.recall, report.overall.f1) == pytest.approx((1 / 4, 1 / 3, 2 / 7))
    assert report.per_country["Czech"].precision == pytest.approx(1 / 3)
    assert {each.score_thr for each in report.per_class.values()} == {0.5}
    expected = np.zeros((5, 5))
    expected[0, 0], expected[1, 3], expected[2, 4], expected[4, 0] = 1, 1, 1, 2
    np.testing.assert_array_equal(report.matches.confusion(0.5), expected)


def test_a_thin_box_gets_no_extra_pixel():
    report = score([image([[0, 2, 100, 7]], [1], [0.9])], [image([[0, 0, 100, 5]], [1])], ["Japan"])
    assert report.overall.f1 == 0  # IoU 0.43; VOC's +1 makes it 0.5


def test_classes_are_matched_by_name():
    predicted = image([[0, 0, 9, 9]], [0], [0.9], classes=("D40",))
    assert score([predicted], [image([[0, 0, 9, 9]], [3])], ["Japan"]).map50 == 1


def test_without_scores_there_is_f1_but_no_ap():
    report = score([image([[0, 0, 9, 9], [20, 20, 30, 30]], [0, 0])], [image([[0, 0, 9, 9]], [0])], ["Japan"], 0.5)
    assert (report.overall.f1, report.map50, report.overall.score_thr) == (pytest.approx(2 / 3), None, None)
    assert "no scores" in report.table()


def test_no_predictions_give_zeros_and_plots(tmp_path):
    report = score([image(scores=[])], [image([[0, 0, 9, 9]], [0])], ["Japan"])
    result = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert (result["f1"], result["map50"], result["images"]) == (0, 0, 1)
    save_plots(report, tmp_path)
    for name in ("pr_curve", "f1_curve", "confusion_matrix"):
        assert np.asarray(Image.open(tmp_path / f"{name}.png")).std() > 0


def test_an_empty_dataset_has_no_ap():
    assert score([], [], []).map50 is None
