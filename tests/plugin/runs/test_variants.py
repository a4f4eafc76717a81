"""Ordinary variants simply train, and a mistake shows before the first epoch."""

import json
import multiprocessing
import os
import shutil
import signal
import time
from itertools import islice

import pytest
import torch
from mmengine.dataset import ConcatDataset
from mmengine.registry import DATASETS

from rdd.data.dataset import load_dataset
from rdd.io.images import read_image, write_image
from rdd.io.model_file import read_model_info
from rdd.plugin.sampler import EpochSampler
from rdd.plugin.train.stopping import Signals
from rdd.plugin.weights.files import read_validation
from training_helpers import REPOSITORY, child_config, run_rdd, shipped_config, shipped_model, train_child

VARIANTS = {
    "p2": """load_from = None
widths = [128, 256, 512, 1024]
model = dict(
    backbone=dict(out_indices=(1, 2, 3, 4)),
    neck=dict(in_channels=widths, out_channels=widths),
    bbox_head=dict(head_module=dict(in_channels=widths, featmap_strides=[4, 8, 16, 32])),
)""",
    "mosaic": """read = [dict(type="LoadImageFromFile"), dict(type="LoadAnnotations", with_bbox=True)]
train_pipeline = [
    *read,
    dict(type="Mosaic", img_scale=(64, 64), pre_transform=read),
    dict(type="YOLOv5RandomAffine", border=(-32, -32)),
    dict(type="mmdet.PackDetInputs", meta_keys=("img_path", "img_shape")),
]""",
    "balanced": """inner = _base_.train_dataloader.dataset
train_dataloader = dict(dataset=dict(_delete_=True, type="ClassBalancedDataset", oversample_thr=0.5, dataset=inner))""",
    "voc": 'val_evaluator = [dict(type="RDDMetric"), dict(type="mmdet.VOCMetric")]',
    "no progress bar": "default_hooks = dict(progress=dict(type='IterTimerHook'))",
}
MISTAKES = {
    'model = dict(bbox_head=dict(loss_dfl=dict(_delete_=True, type="mmdet.GIoULoss")))': "bbox_head.loss_dfl",
    'val_evaluator = [dict(type="RDDMetric"), dict(type="mmdet.ReIDMetrics")]': "ReIDMetrics",
    'test_evaluator = dict(type="mmdet.CocoMetric", metric="segm", ann_file="absent.json")': "absent.json",
    "test_pipeline = _base_.test_pipeline[::2]": "first validation batch",
    "train_pipeline = _base_.train_pipeline[1:]": "RoadMosaic",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_trains_and_keeps_its_best_epoch(tmp_path, tiny_config, name):
    result = train_child(tmp_path, tiny_config, VARIANTS[name])
    assert result.status == 0 and "16 " in result.err, result.err
    assert read_validation(tmp_path / "run/best.safetensors")["epoch"] == 1
    assert read_model_info(tmp_path / "run/best.safetensors").score_thr is not None


@pytest.mark.slow
def test_cocos_metric_agrees_with_ours(tmp_path, tiny_config):
    result = train_child(
        tmp_path, tiny_config, 'test_evaluator = [dict(type="RDDMetric"), dict(type="mmdet.CocoMetric")]'
    )
    theirs = float(result.err.split("coco/bbox_mAP_50 ")[1].split(",")[0])
    assert 0 < theirs == pytest.approx(json.loads((tmp_path / "run/metrics.json").read_text())["map50"], abs=0.001)
    assert "Average Precision" not in result.out


@pytest.mark.parametrize("settings", MISTAKES)
@pytest.mark.slow
def test_a_mistake_is_one_line_before_the_first_epoch(tmp_path, tiny_config, settings):
    result = train_child(tmp_path, tiny_config, settings)
    result.assert_refused(MISTAKES[settings])
    assert "Epoch 1" not in result.err and "Traceback" not in result.err


@pytest.mark.parametrize(
    "backbone",
    [
        "init_cfg=dict(type='Pretrained', checkpoint='a.pth')",
        "frozen_stages=40",
        "plugins=[dict(cfg=dict(type='SimAM'), stages=(True, False, False, False))]",
        "plugins=[dict(cfg=dict(type='SimAM'), position='after_conv3')]",
    ],
)
def test_a_backbones_key_that_cannot_act_is_refused(tmp_path, synthetic_data, backbone):
    settings = f"data_root = {str(synthetic_data)!r}\nmodel = dict(backbone=dict({backbone}))"
    assert train_child(tmp_path, "rdd::rdd_yolo_mobile.py", settings).status == 2


@pytest.mark.slow
def test_swin_takes_any_size():
    backbone = shipped_model(
        "rdd_yolo_mobile", **{"model.backbone.model_name": "swin_tiny_patch4_window7_224"}
    ).backbone
    assert [level.shape[1:] for level in backbone(torch.zeros(1, 3, 64, 96))] == [(64, 8, 12), (128, 4, 6), (256, 2, 3)]


def dataset_of(data, **options):
    return DATASETS.build(
        shipped_config("rdd_yolo_v8n", data_root=str(data), img_size=64, **options).train_dataloader.dataset
    )


@pytest.mark.slow
def test_a_wrapped_dataset_still_draws_by_its_seed(synthetic_data):
    def first_sample():
        wrapped = ConcatDataset([dataset_of(synthetic_data)] * 2)
        (index,) = islice(EpochSampler(wrapped, seed=1), 1)
        return wrapped[index]["inputs"]

    assert torch.equal(first_sample(), first_sample())


def test_copies_of_validation_images_in_an_added_set_are_left_out(tmp_path, synthetic_data):
    more = shutil.copytree(synthetic_data, tmp_path / "more")
    held_out = load_dataset(synthetic_data).images("val")
    saved_again = next(more.rglob(held_out[0].path.name))
    write_image(saved_again, read_image(saved_again).pixels // 8 * 7)
    dataset = dataset_of(synthetic_data, added_sets=(str(more),))
    names = {os.path.basename(dataset.get_data_info(index)["img_path"]) for index in range(len(dataset))}
    assert len(dataset) == 32 and names.isdisjoint(image.path.name for image in held_out)
    assert "Left out of more: 7 images" in dataset.report


def test_a_clones_configs_count_as_ours(tmp_path):
    from rdd.plugin.settings.reading import read_config

    shutil.copytree(REPOSITORY / "configs", tmp_path / "configs")
    config = child_config(tmp_path, "configs/rdd_yolo_v8n.py", "train_pipeline = _base_.test_pipeline")
    assert read_config(config, {}).train_dataloader.dataset.pipeline[0].type == "ImageSource"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows does not fork")
def test_a_process_forked_during_a_run_ends_on_sigterm():
    with Signals().noted():
        child = multiprocessing.get_context("fork").Process(target=time.sleep, args=(20,))
        child.start()
        child.terminate()
        child.join()
    assert child.exitcode == -signal.SIGTERM


@pytest.mark.slow
def test_a_run_starts_where_no_compiler_can_be_found(tmp_path, tiny_config, monkeypatch):
    from setuptools.errors import PlatformError

    def fail(*args, **kwargs):
        raise PlatformError("Microsoft Visual C++ 14.0 or greater is required")

    monkeypatch.setattr("torch.__config__.show", fail)
    assert train_child(tmp_path, tiny_config, "").status == 0


def test_dash_h_gives_the_help():
    assert run_rdd("train", "-h") == run_rdd("train", "--help")


def test_a_layers_later_second_name_is_not_saved():
    from rdd.plugin.models.stock import hide_later_aliases

    model = torch.nn.ModuleDict({"first": torch.nn.Linear(2, 2, bias=False)})
    hide_later_aliases(model)
    model.update({"alias": model.first, "new": torch.nn.Linear(2, 2, bias=False)})
    assert list(model.state_dict()) == ["first.weight", "new.weight"]


def test_a_strided_pointwise_filter_on_three_channels_has_its_gradient():
    from rdd.plugin.models.blocks.fast_backward import speed_up_training

    layer, pixels = torch.nn.Conv2d(3, 16, 1, 2, bias=False), torch.rand(2, 3, 128, 128)
    speed_up_training(layer)
    layer(pixels.to(memory_format=torch.channels_last)).sum().backward()
    torch.testing.assert_close(layer.weight.grad[0, :, 0, 0], pixels[..., ::2, ::2].sum((0, 2, 3)), rtol=1e-4, atol=0)
