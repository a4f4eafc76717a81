import subprocess
import sys

import pytest
from mmengine import Config

import rdd.plugin  # noqa: F401
from rdd.errors import UserError
from training_helpers import REPOSITORY, shipped_config


def followers(cfg):
    return (
        tuple(cfg.model.bbox_head.classes),
        tuple(cfg.val_dataloader.dataset.classes),
        cfg.train_dataloader.dataset.pipeline[1].img_size,
        cfg.test_dataloader.dataset.pipeline[1].img_size,
        cfg.train_cfg.max_epochs,
        cfg.train_dataloader.batch_size,
        cfg.test_dataloader.dataset.data_root,
    )


CHANGES = {"classes": ("D40",), "img_size": 96, "max_epochs": 7, "batch_size": 3, "data_root": "roads"}
FOLLOWED = (("D40",), ("D40",), 96, 96, 7, 3, "roads")


def child_of(base, folder, changes):
    path = folder / "child.py"
    path.write_text(f"_base_ = {str(base)!r}\n" + "".join(f"{key} = {value!r}\n" for key, value in changes.items()))
    return Config.fromfile(path)


@pytest.mark.parametrize("name", ["rdd_yolo_v8x", "yolov7_ca", "baselines/yolov5x"])
def test_everything_follows_a_child_config(tmp_path, name):
    assert followers(child_of(f"rdd::{name}.py", tmp_path, CHANGES)) == FOLLOWED


def test_everything_follows_options_and_assignments():
    assert followers(shipped_config("rdd_yolo_v8x", **CHANGES)) == FOLLOWED
    cfg = shipped_config("rdd_yolo_v8x")
    for key, value in CHANGES.items():
        setattr(cfg, key, value)
    assert followers(cfg) == FOLLOWED


def test_a_runs_dumped_config_still_follows(tmp_path, finished_run):
    assert followers(child_of(finished_run / "config.py", tmp_path, CHANGES)) == FOLLOWED


def test_a_value_set_directly_stays():
    cfg = shipped_config("rdd_yolo_v8n", **{"val_dataloader.batch_size": 1})
    cfg.merge_from_dict({"batch_size": 8})
    assert (cfg.train_dataloader.batch_size, cfg.val_dataloader.batch_size) == (8, 1)


def test_a_value_set_directly_stays_even_if_it_equals_the_links(tmp_path, finished_run):
    merged, assigned = (
        shipped_config("rdd_yolo_v8n", **{"val_dataloader.batch_size": 16}),
        shipped_config("rdd_yolo_v8n"),
    )
    assigned.val_dataloader.batch_size = 16
    for cfg in (merged, assigned):
        cfg.merge_from_dict({"batch_size": 2})
        assert (cfg.train_dataloader.batch_size, cfg.val_dataloader.batch_size) == (2, 16)
    cfg = child_of(finished_run / "config.py", tmp_path, {"batch_size": 2, "val_dataloader": {"batch_size": 4}})
    assert (cfg.train_dataloader.batch_size, cfg.val_dataloader.batch_size) == (2, 4)


def test_the_rest_of_a_changed_pipeline_still_follows():
    cfg = shipped_config("rdd_yolo_v8n", **{"train_dataloader.dataset.pipeline.1.scale": 0.123})
    cfg.merge_from_dict({"img_size": 96, "affine_scale": 0.9})
    mosaic = cfg.train_dataloader.dataset.pipeline[1]
    assert (mosaic.scale, mosaic.img_size) == (0.123, 96)


def test_a_childs_pipelines_are_used_and_may_hold_links(tmp_path):
    pipeline = [{"type": "Resize", "scale": ("${img_size}", 32)}]
    cfg = child_of("rdd::rdd_yolo_v8n.py", tmp_path, {"train_pipeline": pipeline, "test_pipeline": pipeline})
    cfg.img_size = 96
    for mode in ("train", "val", "test"):
        assert cfg[f"{mode}_dataloader"].dataset.pipeline == [{"type": "Resize", "scale": (96, 32)}]


def test_a_link_to_itself_is_refused():
    with pytest.raises(UserError, match="itself"):
        Config({"links": {}, "first": ["${second}"], "second": "${first}"})


def test_other_configs_are_left_alone():
    assert Config({"a": 1, "b": "${a}"}).b == "${a}"


def test_a_link_to_nothing_is_named():
    with pytest.raises(UserError, match="Did you mean img_size"):
        Config({"links": {}, "img_size": 1, "size": "${imgsize}"})


def test_mmyolos_configs_are_found_as_bases(tmp_path):
    assert child_of("mmyolo::yolov8/yolov8_n_syncbn_fast_8xb16-500e_coco.py", tmp_path, {}).widen_factor == 0.25


@pytest.mark.slow
def test_a_stock_runner_trains_a_shipped_file_with_nothing_imported_first(tmp_path, synthetic_data):
    program = f"""
from mmengine import Config
from mmengine.runner import Runner
cfg = Config.fromfile({str(REPOSITORY / "configs/rdd_yolo_v8n.py")!r})
cfg.merge_from_dict(dict(data_root={str(synthetic_data)!r}, work_dir="run", max_epochs=1, img_size=64, load_from=None))
runner = Runner.from_cfg(cfg)
runner.train()
assert "rdd/map50" in runner.test()
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert {"epoch_1.pth", "best.safetensors"} <= {path.name for path in (tmp_path / "run").iterdir()}
