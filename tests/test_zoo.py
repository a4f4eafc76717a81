import numpy as np
import pytest
import torch

import rdd.plugin  # noqa: F401
from rdd import zoo
from rdd.errors import UserError
from rdd.io.images import read_image
from rdd.io.predictions import read_predictions
from rdd.plugin.models.size import count_gflops, count_parameters
from training_helpers import batch_of, losses_of, run_rdd, shipped_config, shipped_model

# From the two papers, and the second one's training logs.
PUBLISHED = {
    "rdd_yolo_v8n": (2_921_852, 8.1),
    "rdd_yolo_v8s": (10_773_292, 28.2),
    "rdd_yolo_v8m": (25_036_380, 78.0),
    "rdd_yolo_v8l": (42_167_948, 163.5),
    "rdd_yolo_v8x": (65_864_444, 255.2),
    "yolov8x": (68_156_444, 258.1),
    "yolov8x_simam": (68_156_444, 258.1),
    "yolov8x_bilinear": (68_156_444, 258.1),
    "yolov8x_ghost": (65_864_444, 255.2),
    "yolov7": (37_212_738, None),
    "yolov7_ca": (37_248_418, None),
    "yolov7_tiny": (6_023_106, 13.2),
    "yolov7x": (70_835_306, 188.9),
    "yolov5x": (86_238_001, None),
    # Ultralytics' counts, less the 16 fixed weights of its mean over the bins.
    "yolov9c": (25_532_300, None),
    "yolov10l": (25_771_480, None),
}
OF_MMDET = ("retinanet", "fcos", "rtmdet_tiny", "faster_rcnn", "dino")
ENTRIES = {entry["Name"]: entry for entry in zoo.entries()}


def test_the_metafile_lists_every_config_and_only_weights_that_exist():
    assert {name: zoo.ROOT / entry["Config"] for name, entry in ENTRIES.items()} == zoo.config_files()
    listed = {entry["Weights"] for entry in ENTRIES.values()} - {None}
    assert listed == {zoo.SCHEME + path.stem for path in (zoo.PACKAGE / "weights").glob("*.safetensors")}
    assert set(PUBLISHED) <= set(ENTRIES)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name in OF_MMDET)) for name in ENTRIES]
)
def test_sizes_are_the_papers_and_the_metafiles(name):
    with torch.device("cpu" if name in OF_MMDET else "meta"):
        model = shipped_model(name)
    parameters, gflops = count_parameters(model), count_gflops(model, 640)
    listed = ENTRIES[name]["Metadata"]
    assert (parameters, gflops) == (listed["Parameters"], pytest.approx(listed["FLOPs"] / 1e9, abs=0.06))
    published_parameters, published_gflops = PUBLISHED.get(name, (None, None))
    if published_parameters:
        assert parameters == published_parameters
    if published_gflops:
        assert gflops == pytest.approx(published_gflops, rel=0.005)


@pytest.mark.parametrize(("name", "options"), [("yolov7_ca", {}), ("yolov5x", {"model.backbone.deepen_factor": 0.1})])
def test_the_large_anchor_models_give_every_loss(name, options):
    losses = losses_of(shipped_model(name, **options), batch_of([(1, 4, 20, 60, 50)]))
    assert all(loss.isfinite() and loss > 0 for loss in losses.values())


def test_starting_weights_are_those_that_mmyolo_lists():
    from importlib.resources import files

    listed = "".join((files("mmyolo") / f".mim/configs/yolov{family}/metafile.yml").read_text() for family in "578")
    for family in ("retinanet", "fcos", "rtmdet", "faster_rcnn", "dino"):
        listed += (files("mmdet") / f".mim/configs/{family}/metafile.yml").read_text()
    assert all(
        f"Weights: {shipped_config(name).load_from}\n" in listed
        for name in set(ENTRIES) - {"rdd_yolo_mobile", "rdd_yolo_dino", "yolov9c", "yolov10l"}
        if not name.startswith("mobile_")
    )


def test_models_prints_every_entry_and_marks_published_figures():
    lines = {line.split()[0]: line for line in run_rdd("models").out.splitlines() if line}
    assert set(ENTRIES) <= set(lines)
    assert all(word in lines["rdd_yolo_v8x"] for word in ("65,864,444", "255.2", "published", "0.625"))


def test_an_entry_without_weights_never_predicts():
    from mmdet.apis import DetInferencer

    with pytest.raises(UserError, match="rdd train rdd_yolo_v8s"):
        DetInferencer("rdd_yolo_v8s", scope="rdd")


def assert_same_boxes(boxes, scores, expected):
    assert len(expected) > 0
    np.testing.assert_allclose(scores, expected.scores, atol=1e-5)
    # Equal scores may come in either order.
    assert np.abs(np.array(boxes)[:, None] - expected.boxes).max(axis=2).min(axis=0).max() < 0.02


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_mmdets_calls_give_the_tested_boxes_of_the_bundled_model(tmp_path, monkeypatch, synthetic_data):
    from mmdet.apis import DetInferencer, inference_detector, init_detector

    monkeypatch.chdir(tmp_path)
    options = ["--data", synthetic_data, "--device", "cpu", "--cfg-options", "workers=0"]
    assert run_rdd("test", "rdd_yolo_mobile", "rdd_yolo_mobile", *options).status == 0
    expected = read_predictions("work_dirs/rdd_yolo_mobile-test/predictions.jsonl")[0]
    found = DetInferencer("rdd_yolo_mobile", scope="rdd", device="cpu", show_progress=False)(expected.image)[
        "predictions"
    ][0]
    assert_same_boxes(found["bboxes"], found["scores"], expected)
    model = init_detector("rdd::rdd_yolo_mobile.py", "rdd://rdd_yolo_mobile", device="cpu")
    for source in (expected.image, read_image(expected.image).pixels):
        found = inference_detector(model, source).pred_instances
        assert_same_boxes(found.bboxes, found.scores, expected)


@pytest.mark.parametrize("weights", ["best.safetensors", "epoch_3.pth"])
def test_mmdets_calls_take_the_input_size_from_the_weights(tmp_path, tiny_config, finished_run, weights):
    from mmdet.apis import DetInferencer, init_detector

    config = tmp_path / "at_640.py"
    config.write_text(f"_base_ = {str(tiny_config)!r}\nimg_size = 640\n")
    arguments = str(config), str(finished_run / weights)
    assert init_detector(*arguments, device="cpu").cfg.test_dataloader.dataset.pipeline[1].img_size == 64
    assert init_detector(*arguments, device="cpu", cfg_options={"img_size": 96}).cfg.img_size == 96
    assert DetInferencer(*arguments, device="cpu", scope="rdd").pipeline.transforms[1].img_size == 64
