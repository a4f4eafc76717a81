"""A researcher's modules take effect in training, and the model that was scored is the one that runs."""

import shutil
import subprocess
import sys

import pytest
import torch
from mmcv.transforms import BaseTransform
from mmdet.models.losses import GIoULoss
from mmengine.registry import MODELS, TASK_UTILS, TRANSFORMS
from mmyolo.models import YOLODetector, YOLOv8Head

from rdd import Predictor
from rdd.errors import UserError
from rdd.io.predictions import read_predictions
from rdd.plugin.loader import padded
from rdd.plugin.models.stock import loss_arguments, trait
from rdd.plugin.models.yolov8.assigner import ThinBoxAssigner
from rdd.plugin.models.yolov8.head import RDDYOLOv8Head, RDDYOLOv8HeadModule
from rdd.plugin.weights.files import build_model, load_model
from training_helpers import batch_of, child_config, run_rdd, shipped_config, train_child

BOXES = [(0, 4, 20, 60, 50), (1, 10, 30, 50, 32), (3, 40, 8, 56, 28)]


@MODELS.register_module()
class IdleHead(RDDYOLOv8Head):
    pass


@MODELS.register_module()
class IdleStockHead(YOLOv8Head):
    pass


@MODELS.register_module()
class TripleBoxLoss(RDDYOLOv8Head):
    def loss_by_feat(self, *args, **kwargs):
        losses = super().loss_by_feat(*args, **kwargs)
        return losses | {"loss_bbox": 3 * losses["loss_bbox"]}


@MODELS.register_module()
class Sharper(RDDYOLOv8HeadModule):
    def forward_single(self, x, cls_pred, reg_pred):
        logits, *rest = super().forward_single(x, cls_pred, reg_pred)
        return 1.5 * logits, *rest


@TASK_UTILS.register_module()
class ByOverlap(ThinBoxAssigner):
    def get_box_metrics(self, *args, **kwargs):
        _, overlaps = super().get_box_metrics(*args, **kwargs)
        return overlaps, overlaps.sqrt()


@MODELS.register_module()
class Recording(GIoULoss):
    def forward(self, pred, target, weight=None, **kwargs):
        self.targets, self.weights = target, weight
        return super().forward(pred, target, weight, **kwargs)


@MODELS.register_module()
class Cubing(YOLODetector):
    def extract_feat(self, pixels):
        return super().extract_feat(pixels**3)


@TRANSFORMS.register_module()
class Negative(BaseTransform):
    def transform(self, results):
        return results | {"img": 255 - results["img"]}


def model_with(**options):
    torch.manual_seed(0)
    changes = {f"model.{key.replace('__', '.')}": value for key, value in options.items()}
    return build_model(shipped_config("rdd_yolo_v8n", widen_factor=0.0625, **changes).model).train()


def losses(model, boxes=BOXES):
    batch = batch_of(boxes)
    table = batch["data_samples"]["bboxes_labels"]
    batch["data_samples"] = {"bboxes_labels": table[table[:, 1] >= 0], "padded": padded(table)}
    return {name: loss.item() for name, loss in model(**loss_arguments(model, batch), mode="loss").items()}


def test_a_subclass_that_changes_nothing_trains_as_its_parent():
    model = model_with(bbox_head__type="IdleHead")
    assert losses(model) == losses(model_with()) and trait(model, "has_fixed_shapes")
    module = {"type": "YOLOv8HeadModule", "num_classes": 4, "in_channels": [8] * 3}
    model.bbox_head = IdleStockHead(module)
    assert trait(model, "sums_loss_over_images")


@pytest.mark.parametrize("boxes", [BOXES, [*BOXES, (~2, 0, 0, 64, 64)]], ids=["labelled", "partly labelled"])
def test_an_overridden_loss_changes_just_what_it_says(boxes):
    model, plain = model_with(bbox_head__type="TripleBoxLoss"), losses(model_with(), boxes)
    assert losses(model, boxes) == pytest.approx(plain | {"loss_bbox": 3 * plain["loss_bbox"]}, rel=1e-3)
    assert trait(model, "slow_because") == "TripleBoxLoss overrides loss_by_feat"


@pytest.mark.parametrize(
    "change", [{"bbox_head__head_module__type": "Sharper"}, {"train_cfg__assigner__type": "ByOverlap"}]
)
def test_other_overridden_methods_are_called(change):
    assert losses(model_with(**change))["loss_cls"] != pytest.approx(losses(model_with())["loss_cls"], rel=0.01)


def test_a_box_loss_gets_only_true_pairs():
    model = model_with(bbox_head__loss_bbox={"_delete_": True, "type": "Recording"})
    losses(model, BOXES[:1])
    loss = model.bbox_head.loss_bbox
    width, height = (loss.targets[:, 2:] - loss.targets[:, :2]).T
    assert len(width) and (width / height).tolist() == pytest.approx([56 / 30] * len(width))


@pytest.mark.slow
@pytest.mark.parametrize("model", ["type='Cubing'", "bbox_head=dict(head_module=dict(type='Sharper'))"])
def test_prediction_and_exports_give_the_scored_boxes(tmp_path, tiny_config, model):
    assert train_child(tmp_path, tiny_config, f"model = dict({model})").status == 0
    assert run_rdd("export", tmp_path / "run", "--to", "onnx", "--out", tmp_path / "a.onnx").status == 0
    scored = read_predictions(tmp_path / "run/predictions.jsonl")[0]
    for source, runtime in ((tmp_path / "run", "torch"), (tmp_path / "a.onnx", "onnx")):
        (found,) = Predictor(source, score_thr=1e-5, runtime=runtime, precision="fp32").predict(scored.image)
        assert found.scores.max() == pytest.approx(scored.scores.max(), rel=1e-3)


@pytest.mark.slow
def test_a_pixel_step_that_prediction_lacks_is_refused(tmp_path, tiny_config):
    settings = "test_pipeline = _base_.test_pipeline\ntest_pipeline.insert(-1, dict(type='Negative'))"
    assert train_child(tmp_path, tiny_config, settings).status == 0
    with pytest.raises(UserError, match="Negative"):
        Predictor(tmp_path / "run")
    run_rdd("export", tmp_path / "run", "--to", "onnx", "--out", tmp_path / "a.onnx").assert_refused("Negative")


@pytest.mark.slow
def test_modules_that_only_training_uses_are_not_needed_to_predict(tmp_path, tiny_config, synthetic_data):
    head = "dict(type='TripleBoxLoss', loss_bbox=dict(_delete_=True, type='Recording'))"
    result = train_child(
        tmp_path, tiny_config, f"model = dict(bbox_head={head}, train_cfg=dict(assigner=dict(type='ByOverlap')))"
    )
    assert "slower, because" in result.err
    command = ["predict", synthetic_data, "--model", tmp_path / "run", "--runtime", "torch", "--format", "jsonl"]
    done = subprocess.run([sys.executable, "-m", "rdd", *command], capture_output=True, text=True)
    assert len(done.stdout.splitlines()) == 23, done.stderr


def test_torchscript_under_a_checkpoints_name_is_not_run(tmp_path, learnt_run):
    assert run_rdd("export", learnt_run, "--to", "torch", "--out", tmp_path / "a.pt").status == 0
    shutil.copy(tmp_path / "a.pt", tmp_path / "a.pth")
    for opening in (Predictor, load_model):
        with pytest.raises(UserError, match=r"run (no )?code"):
            opening(tmp_path / "a.pth")


def test_a_detector_of_the_users_does_without_an_inherited_surface_head(tmp_path):
    from rdd.plugin.settings.reading import read_config

    cfg = read_config(child_config(tmp_path, "rdd::rdd_yolo_mobile.py", "model = dict(type='Cubing')"), {})
    assert type(build_model(cfg.model)) is Cubing
    with pytest.raises(UserError, match="SurfaceYOLODetector"):
        read_config(child_config(tmp_path, "rdd::rdd_yolo_v8n.py", "model = dict(surface_head={'channels': 8})"), {})
