import shutil

import cv2
import pytest

from rdd import Predictor
from rdd.io.images import find_images, read_image, write_image
from rdd.io.predictions import read_predictions
from rdd.plugin.runs import by_predictor
from rdd.plugin.train.evaluation import ByShape
from training_helpers import child_config, read_json, run_rdd

pytestmark = pytest.mark.slow


@pytest.fixture
def torch_batches(monkeypatch):
    """The batches that PyTorch's model is given. However few the images, they are enough for the faster runtime."""
    batches, predict = [], ByShape.predict
    monkeypatch.setattr(by_predictor, "LEAST_IMAGES", 1)
    monkeypatch.setattr(ByShape, "predict", lambda loop, batch: batches.append(batch) or predict(loop, batch))
    return batches


def best_scores(found):
    return [score for each in found for score in each.scores[:3]]


def test_the_faster_runtime_gives_the_same_figures(tmp_path, tiny_config, finished_run, torch_batches):
    assert run_rdd("test", tiny_config, finished_run, "--device", "cpu", "--work-dir", tmp_path).status == 0
    assert not torch_batches
    fast, slow = (read_json(folder / "metrics.json") for folder in (tmp_path, finished_run))
    for name in ("map50", "map50_95", "best_f1"):
        assert fast[name] == pytest.approx(slow[name], abs=1e-4)
    fast, slow = (read_predictions(folder / "predictions.jsonl") for folder in (tmp_path, finished_run))
    assert best_scores(fast) == pytest.approx(best_scores(slow), abs=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        "model = dict(test_cfg=dict(nms_pre=5))",
        "model = dict(test_cfg=dict(nms=dict(class_agnostic=True)))",
        "model = dict(data_preprocessor=dict(std=[128.0] * 3))",
    ],
)
def test_what_only_the_configs_model_does_is_left_to_it(tmp_path, tiny_config, finished_run, torch_batches, change):
    config = child_config(tmp_path, tiny_config, change)
    assert run_rdd("test", config, finished_run, "--device", "cpu", "--work-dir", tmp_path / "out").status == 0
    assert torch_batches


def test_tiles_are_scored_as_they_are_predicted(tmp_path, tiny_config, finished_run, synthetic_data):
    data = shutil.copytree(synthetic_data, tmp_path / "data")
    for path in find_images(data):
        write_image(path, cv2.resize(read_image(path).pixels, None, fx=3, fy=3))
    options = ["--data", data, "--device", "cpu", "--work-dir", tmp_path / "out", "--large", "tile", "--tile-size", 128]
    assert run_rdd("test", tiny_config, finished_run, *options).status == 0
    tested = read_predictions(tmp_path / "out/predictions.jsonl")

    def predicted(**views):
        predictor = Predictor(finished_run, score_thr=0.001, multi_label=True, precision="fp32", **views)
        return best_scores(predictor.predict([each.image for each in tested]))

    assert best_scores(tested) == pytest.approx(predicted(large="tile", tile_size=128), abs=1e-4)
    assert best_scores(tested) != pytest.approx(predicted(large="resize"), abs=0.01)
