"""mmdet's detectors on our data, stock configs, and mmdet's tools on our configs."""

import runpy

import numpy as np
import pytest
import torch

from rdd import Predictor
from rdd.io.images import find_images, read_image, write_image
from rdd.io.predictions import read_predictions
from training_helpers import REPOSITORY, child_config, read_json, run_rdd, shipped_config

RESNET = (
    "backbone=dict(depth=18, base_channels=8, stem_channels=8), neck=dict(in_channels=[8, 16, 32, 64], out_channels=32)"
)
DENSE = f"{RESNET}, bbox_head=dict(in_channels=32, feat_channels=64, stacked_convs=1)"
SMALL = {
    "retinanet": DENSE,
    "fcos": DENSE,
    "rtmdet_tiny": "bbox_head=dict(exp_on_reg=True)",
    "dino": """backbone=dict(depth=18, base_channels=8, stem_channels=8), neck=dict(in_channels=[16, 32, 64]),
    num_queries=20, encoder=dict(num_layers=1), decoder=dict(num_layers=1), test_cfg=dict(max_per_img=20)""",
    "faster_rcnn": f"""{RESNET}, rpn_head=dict(in_channels=32, feat_channels=32),
    roi_head=dict(bbox_roi_extractor=dict(out_channels=32), bbox_head=dict(in_channels=32, fc_out_channels=32))""",
}


@pytest.mark.parametrize("name", SMALL)
@pytest.mark.slow
def test_a_baseline_trains_and_predicts_the_boxes_that_it_tested(tmp_path, synthetic_data, name):
    import shutil

    from mmdet.apis import inference_detector, init_detector

    data = shutil.copytree(synthetic_data, tmp_path / "data")
    for path in find_images(data):  # so that the letterbox has padding above
        write_image(path, np.tile(read_image(path).pixels, (1, 3, 1)))
        xml = path.parents[1] / f"annotations/xmls/{path.stem}.xml"
        xml.write_text(xml.read_text().replace("<width>96", "<width>288"))
    config = child_config(
        tmp_path, f"rdd::{name}.py", f"model = dict({SMALL[name]})\nworkers = 0\nclasses = ('D40', 'D00')"
    )
    options = ["--data", data, "--pretrained", "none", "--epochs", 2, "--img-size", 128, "--batch-size", 8]
    result = run_rdd("train", config, *options, "--work-dir", tmp_path / "run", "--device", "cpu")
    assert result.status == 0, result.err
    tested = read_predictions(tmp_path / "run/predictions.jsonl")[0]
    (found,) = Predictor(tmp_path / "run", score_thr=0.001, multi_label=True, device="cpu").predict(tested.image)
    by_mmdet = inference_detector(
        init_detector(str(config), str(tmp_path / "run/best.safetensors"), device="cpu"), tested.image
    )
    assert found.classes == ("D40", "D00") and len(found) > 5
    for boxes in (tested.boxes, by_mmdet.pred_instances.bboxes.numpy()):
        assert np.abs(found.boxes[:5, None] - boxes).max(axis=2).min(axis=1).max() < 0.05
    run_rdd("export", tmp_path / "run", "--to", "onnx", "--out", tmp_path / "a.onnx").assert_refused("PyTorch only")
    assert "mAP50" in run_rdd("compare", tmp_path / "run", "--curves", tmp_path / "curves.png").out


def test_a_detector_by_name_has_our_classes_and_its_own_optimiser():
    cfg = shipped_config("dino", classes=("D00", "D40"))
    assert (cfg.model.type, cfg.model.bbox_head.num_classes) == ("DINO", 2)
    assert cfg.optim_wrapper.optimizer == {"type": "AdamW", "lr": 0.0001, "weight_decay": 0.0001}
    assert cfg.optim_wrapper.clip_grad.max_norm == 0.1 and cfg.val_evaluator.type == "RDDMetric"


@pytest.mark.parametrize(
    ("detector", "words"),
    [
        ("mmdet::atss/atss_r50_fpn_1x_cocco.py", "Did you mean"),
        ("mmdet::mask_rcnn/mask-rcnn_r50_fpn_1x_coco.py", "mask of each object"),
        ("atss", "name a config"),
    ],
)
def test_a_detector_that_cannot_work_is_refused_at_once(tmp_path, detector, words):
    run_rdd("train", child_config(tmp_path, "rdd::_base_/mmdet.py", f"detector = {detector!r}")).assert_refused(words)


def test_a_head_for_other_classes_and_partial_labels_are_refused(tmp_path, synthetic_data):
    options = [
        "--data",
        synthetic_data,
        "--pretrained",
        "none",
        "--img-size",
        64,
        "--work-dir",
        tmp_path,
        "--cfg-options",
    ]
    run_rdd("train", "fcos", *options, "model.bbox_head.num_classes=80").assert_refused("80 classes")
    run_rdd("train", "rtmdet_tiny", *options, "labelled_classes.Synthetic=D40").assert_refused("undamaged road")


def test_the_stand_in_operators_give_their_equations_values_and_gradients():
    from mmcv.ops import RoIAlign, sigmoid_focal_loss
    from mmdet.models.losses.focal_loss import py_sigmoid_focal_loss

    features, logits = torch.randn(2, 3, 9, 9, requires_grad=True), torch.randn(5, 4, requires_grad=True)
    rois, labels = torch.tensor([[1, 2.0, 3, 14, 12]]), torch.tensor([0, 3, 4, 4, 1])
    one_hot = torch.nn.functional.one_hot(labels, 5)[:, :4]
    for source, ours, theirs in (
        (features, RoIAlign(3, 0.5)(features, rois), RoIAlign(3, 0.5, use_torchvision=True)(features, rois)),
        (
            logits,
            sigmoid_focal_loss(logits, labels, 2, 0.25, None, "none"),
            py_sigmoid_focal_loss(logits, one_hot, reduction="none"),
        ),
    ):
        torch.testing.assert_close(ours, theirs)
        torch.testing.assert_close(*(torch.autograd.grad(each.square().sum(), source) for each in (ours, theirs)))


STOCK = {
    "mmdet::faster_rcnn/faster-rcnn_r50_fpn_1x_coco.py": f"""
model = dict({SMALL["faster_rcnn"]})
model["backbone"]["init_cfg"] = None
model["roi_head"]["bbox_head"]["num_classes"] = 4
for pipeline in (_base_.train_dataloader.dataset.pipeline, _base_.val_dataloader.dataset.pipeline):
    next(step for step in pipeline if step.type == "Resize").scale = (96, 96)
""",
    "mmyolo::yolov7/yolov7_tiny_syncbn_fast_8x16b-300e_coco.py": """
model = dict(bbox_head=dict(head_module=dict(num_classes=4)))
_base_.val_dataloader.dataset.batch_shapes_cfg = None
_base_.train_dataloader.dataset.pipeline = _base_.val_dataloader.dataset.pipeline
for step in _base_.val_dataloader.dataset.pipeline:
    step.update(dict(scale=(96, 96)) if "scale" in step else {})
""",
}


@pytest.mark.parametrize("base", STOCK)
@pytest.mark.slow
def test_a_stock_config_trains_and_tests_as_it_is(tmp_path, monkeypatch, synthetic_data, base):
    monkeypatch.chdir(tmp_path)
    assert run_rdd("data", "convert", synthetic_data, "--out", "coco", "--to", "coco").status == 0
    labels = next(tmp_path.glob("coco/**/*val*.json"))
    images = next(tmp_path.glob(f"coco/**/{read_json(labels)['images'][0]['file_name']}"))
    prefix = str(images).removesuffix(read_json(labels)["images"][0]["file_name"])
    text = f"""{STOCK[base]}
data = dict(data_root="", ann_file={str(labels)!r}, data_prefix=dict(img={prefix!r}))
data["metainfo"] = dict(classes=("D00", "D10", "D20", "D40"))
train_dataloader = dict(batch_size=4, num_workers=0, persistent_workers=False, dataset=data)
val_dataloader = test_dataloader = train_dataloader
val_evaluator = test_evaluator = dict(ann_file={str(labels)!r})
train_cfg = dict(max_epochs=1)
"""
    config = child_config(tmp_path, base, text)
    result = run_rdd("train", config, "--device", "cpu")
    assert result.status == 0, result.err
    assert torch.load("work_dirs/child/epoch_1.pth", weights_only=False)["meta"]["iter"] == 2
    if base.startswith("mmdet"):
        assert "coco/bbox_mAP" in run_rdd("test", config, "work_dirs/child/epoch_1.pth", "--device", "cpu").out
    tested = read_predictions("work_dirs/child/predictions.jsonl")[0]
    (found,) = Predictor("work_dirs/child", score_thr=0.001, multi_label=True, runtime="torch").predict(tested.image)
    assert len(found) and found.scores[:3] == pytest.approx(tested.scores[:3], abs=1e-4)
    assert "child" in run_rdd("compare", "work_dirs/child").out
    run_rdd("train", config, "--data", "coco").assert_refused("--data", "--cfg-options")
    run_rdd("train", config).assert_refused("earlier run")


def run_tool(monkeypatch, name, *arguments):
    monkeypatch.setattr("sys.argv", [name, *map(str, arguments)])
    runpy.run_path(str(REPOSITORY / "tools" / name), run_name="__main__")


@pytest.mark.slow
def test_mmdets_tools_take_our_configs(tmp_path, monkeypatch, capsys, tiny_config):
    run_tool(monkeypatch, "print_config.py", tiny_config, "--cfg-options", "img_size=96")
    printed = capsys.readouterr().out
    assert "img_size=96" in printed and "${" not in printed
    run_tool(monkeypatch, "browse_dataset.py", tiny_config, "--not-show", "--output-dir", tmp_path)
    assert len(find_images(tmp_path)) == 16
    options = ["--num-images", 1, "--cfg-options", "widen_factor=0.25", "model.bbox_head.head_module.reg_max=16"]
    run_tool(monkeypatch, "get_flops.py", tiny_config, *options)
    assert "Params: 2.922M" in capsys.readouterr().out
