"""The surface head, from masks and boxes to predictions and exports."""

import json
import shutil

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from rdd import Predictor
from rdd.data.dataset import load_dataset
from rdd.plugin.models.yolov8.surface_loss import Targets, from_masks, outside_boxes, span_loss
from rdd.surface import mask_meanings
from training_helpers import LEARNER, batch_of, read_json, run_rdd, shipped_model
from waiting import Waits

HEAD = 'model.update(type="SurfaceYOLODetector", surface_head=dict(type="SurfaceHead", channels=8))\n'
SMALL_STEPS = "batch_size = 4\nschedule = dict(nominal_batch_size=4)\n"
SKY = 24  # rows of 96


def train(folder, data, start, settings=""):
    folder.mkdir(exist_ok=True)
    (folder / "config.py").write_text(f"{LEARNER}{HEAD}spoil_prob = 0.0\n{settings}")
    options = ["--data", data, "--pretrained", start, "--work-dir", folder / "run", "--device", "cpu"]
    result = run_rdd("train", folder / "config.py", *options)
    assert result.status == 0, result.err
    return result


@pytest.fixture(scope="module")
def masked(tmp_path_factory, synthetic_data):
    """Synthetic road under a blue sky, where all that is boxed is cracked."""
    data = shutil.copytree(synthetic_data, tmp_path_factory.mktemp("masked") / "data")
    for image in load_dataset(data).labelled:
        pixels, mask = cv2.imread(str(image.path)), np.ones((96, 96), np.uint8)
        for x1, y1, x2, y2 in image.truth.boxes.round().astype(int):
            mask[y1:y2, x1:x2] = 2
        pixels[:SKY], mask[:SKY] = (250, 180, 90), 0
        (image.path.parents[1] / "masks").mkdir(exist_ok=True)
        cv2.imwrite(str(image.path), pixels)
        cv2.imwrite(str(image.path.parents[1] / "masks" / f"{image.path.stem}.png"), mask)
    return data


@pytest.fixture(scope="module")
def run(tmp_path_factory, masked, learnt_run):
    """The head alone, on a frozen detector."""
    folder = tmp_path_factory.mktemp("surface")
    train(
        folder,
        masked,
        learnt_run,
        f"{SMALL_STEPS}model.update(frozen_detector=True)\noptim_wrapper['optimizer']['lr'] = 0.04",
    )
    return folder / "run"


@pytest.fixture(scope="module")
def photo(masked):
    return load_dataset(masked).images("val")[0].path


def test_the_head_learns_masks_and_leaves_a_frozen_detector_alone(run, learnt_run):
    figures = read_json(run / "metrics.json")["surface"]
    assert figures["images"] == 7 and figures["road_iou"] > 0.9
    before, after = (safetensors.torch.load_file(each / "best.safetensors") for each in (learnt_run, run))
    assert all(torch.equal(tensor, after[name]) for name, tensor in before.items())


@pytest.mark.slow
def test_the_test_scores_the_masks_that_predict_writes(tmp_path, run, masked):
    images = load_dataset(masked).images("val")
    options = ["--mask-dir", tmp_path / "masks", "--precision", "fp32", "--out", tmp_path / "found.jsonl"]
    assert run_rdd("predict", *(image.path for image in images), "--model", run, *options).status == 0
    found = np.array([Image.open(tmp_path / "masks" / image.mask.name) for image in images])
    true = np.array([Image.open(image.mask) for image in images])
    iou = ((found > 0) & (true > 0)).sum() / ((found > 0) | (true > 0)).sum()
    assert iou == pytest.approx(read_json(run / "metrics.json")["surface"]["road_iou"], abs=0.002)
    lines = list(map(json.loads, (tmp_path / "found.jsonl").read_text().splitlines()))
    assert [line["road"] for line in lines] == pytest.approx((found > 0).mean((1, 2)), abs=0.05)


@pytest.mark.slow
def test_a_corrected_mask_is_never_replaced(tmp_path, run, photo):
    command = ("predict", photo, "--model", run, "--mask-dir", tmp_path)
    assert (run_rdd(*command).status, run_rdd(*command).status) == (0, 0)
    (path,) = tmp_path.iterdir()
    with Image.open(path) as image:
        note = PngInfo()
        note.add_text(*next(iter(image.info.items())))  # an editor may keep it
        Image.fromarray(np.full((96, 96), 2, np.uint8)).save(path.with_suffix(".new"), "PNG", pnginfo=note)
    path.with_suffix(".new").replace(path)
    run_rdd(*command).assert_refused("--mask-dir", "overwrite")


@pytest.mark.slow
def test_a_model_without_the_head_says_so(tmp_path, learnt_run, photo):
    assert next(Predictor(learnt_run).predict(photo)).surface is None
    assert "road" not in json.loads(run_rdd("predict", photo, "--model", learnt_run).out)
    run_rdd("predict", photo, "--model", learnt_run, "--mask-dir", tmp_path).assert_refused("surface head")
    run_rdd("export", learnt_run, "--to", "onnx", "--out", tmp_path / "a.onnx", "--surface").assert_refused("has none")


@pytest.mark.slow
def test_weights_without_the_head_are_tested_without_it(tmp_path, run, learnt_run, masked):
    result = run_rdd("test", run / "config.py", learnt_run, "--data", masked, "--work-dir", tmp_path, "--device", "cpu")
    assert result.status == 0, result.err
    figures = read_json(tmp_path / "metrics.json")
    assert "surface" not in figures and figures["map50"] == read_json(run / "metrics.json")["map50"]


@pytest.mark.parametrize(("to", "name"), [("onnx", "a.onnx"), ("openvino", "a.xml"), ("torch", "a.pt")])
@pytest.mark.slow
def test_an_export_has_the_surface_only_on_request(tmp_path, run, photo, to, name):
    pixels = cv2.imread(str(photo))[:70]  # so that it is padded
    wanted = next(Predictor(run, runtime="torch").predict(pixels)).surface
    for folder, flags in (("plain", []), ("with", ["--surface"])):
        assert run_rdd("export", run, "--to", to, "--out", tmp_path / folder / name, *flags).status == 0
    assert next(Predictor(tmp_path / "plain" / name).predict(pixels)).surface is None
    runtime = "onnx" if to == "onnx" else "auto"
    found = next(Predictor(tmp_path / "with" / name, precision="fp32", runtime=runtime).predict(pixels)).surface
    np.testing.assert_allclose([found.road, found.cracked], [wanted.road, wanted.cracked], atol=1e-3)


@pytest.mark.slow
def test_masks_alone_train_the_head(tmp_path, masked, learnt_run):
    data = shutil.copytree(masked, tmp_path / "data", ignore=shutil.ignore_patterns("*.xml"))
    result = train(tmp_path, data, learnt_run, "max_epochs = val_interval = 1")
    assert "road IoU" in result.out and "mAP50" not in result.out
    run_rdd("train", learnt_run / "config.py", "--data", data, "--work-dir", tmp_path / "b").assert_refused(
        "only masks"
    )


@pytest.mark.slow
def test_fine_tuning_on_boxes_does_not_spoil_the_head(tmp_path, run, masked, monkeypatch):
    data = shutil.copytree(masked, tmp_path / "data", ignore=shutil.ignore_patterns("masks"))
    settings = f"{SMALL_STEPS}optim_wrapper['optimizer']['lr'] = 0.003"
    train(tmp_path / "held", data, run, settings)
    monkeypatch.setattr("rdd.plugin.train.loop.SurfaceTeacher.for_run", lambda *args: None)
    train(tmp_path / "free", data, run, settings)
    photos = [image.path for image in load_dataset(data).images("val")]
    before, held, free = (
        np.array([found.surface.mask(96, 96) for found in Predictor(each, runtime="torch").predict(photos)])
        for each in (run, tmp_path / "held/run", tmp_path / "free/run")
    )
    assert (held != before).mean() < min(0.2, (free != before).mean()) and (held[:, : SKY // 2] == 0).mean() > 0.95


def test_a_cells_target_is_its_share_among_the_known_pixels():
    mask = torch.tensor([[2, 1, 3, 3], [255, 0, 255, 255]], dtype=torch.uint8).repeat_interleave(4, 0)
    targets = from_masks(mask.repeat_interleave(4, 1)[None], torch.from_numpy(mask_meanings()), (1, 2))
    torch.testing.assert_close(targets.values.flatten(), torch.tensor([2 / 3, 1, 1 / 3, 0]))
    torch.testing.assert_close(targets.weights.flatten(), torch.tensor([0.75, 0.5, 0.75, 0]))
    filled = Targets(torch.tensor(1.0), torch.tensor(0.5)).filled(torch.tensor(0.0), torch.tensor(1.0))
    assert (filled.values, filled.weights) == (0.5, 1)


def test_boxes_say_that_nothing_is_cracked_outside_and_something_in_each_row_and_column():
    images, boxes = torch.tensor([0, 0]), torch.tensor([[2.0, 2, 5, 5], [0, 0, 0, 0]])
    sound = outside_boxes(images, boxes, torch.zeros(2, 8, 8))
    assert sound[1].all() and sound[0].sum() == 64 - 25 and not sound[0, 1:6, 1:6].any()
    diagonal, spot = torch.eye(8)[None] * 40 - 20, torch.full((1, 8, 8), -20.0)
    spot[0, 3, 3] = 20
    assert span_loss(diagonal, torch.ones(1, 8, 8), images, boxes) < 1e-6
    assert span_loss(spot, torch.ones(1, 8, 8), images, boxes) > 0.1
    assert span_loss(spot, torch.zeros(1, 8, 8), images, boxes) == 0  # a mask knows better


@pytest.mark.parametrize("name", ["rdd_yolo_v8x", "yolov9c", "yolov10l"])
def test_two_lines_add_the_head_whose_loss_never_waits(name):
    head = {"model.type": "SurfaceYOLODetector", "model.surface_head": {"type": "SurfaceHead"}}
    model = shipped_model(name, widen_factor=0.0625, deepen_factor=0.1, **head)
    arguments = model.data_preprocessor(batch_of([(1, 4, 20, 60, 50)]), True)
    arguments["data_samples"]["surface_masks"] = torch.randint(4, (2, 64, 64), dtype=torch.uint8)
    with Waits() as waits:
        model.parse_losses(model(**arguments, mode="loss"))[0].backward()
    assert not waits.calls
    assert all(parameter.grad is not None for parameter in model.parameters())
