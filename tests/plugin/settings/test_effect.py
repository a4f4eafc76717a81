"""Every setting on the docs' page changes the run that is built from it, and a name that would not is refused."""

import re

import pytest

from rdd.data.sample import write_sample
from rdd.plugin.runs.runner import RDDRunner, size_loaders
from rdd.plugin.settings.reading import read_config
from rdd.plugin.train.loop import RDDTrainLoop
from rdd.plugin.train.optim.schedule import Position
from training_helpers import REPOSITORY, child_config, run_rdd

TABLE = (REPOSITORY / "docs/reference/configs.md").read_text().split("## ")[1]
DOCUMENTED = [name for row in re.findall(r"^\| (`.*?) \|", TABLE, re.M) for name in re.findall(r"`(.*?)`", row)]
# The new value, after what it needs in order to matter.
CHANGES = {
    "classes": "('D00', 'D40')",
    "aliases": ("classes = ('D00', 'D40')", "dict(D10='D00')"),
    "data_root": "'{other}'",
    "img_size": "96",
    "max_epochs": "9",
    "batch_size": "2",
    "load_from": "None",
    "val_fraction": "0.5",
    "split_seed": "1",
    "train_only_folders": ("data_root = '{two}'", "('north',)"),
    "fold": "(1, 2)",
    "val_country": ("data_root = '{two}'", "'north'"),
    "drop_unlabelled": ("classes = ('D40',)", "True"),
    "added_sets": "('{other}',)",
    "sibling_sets": ("data_root = '{two}'", "('other',)"),
    "repeats": "dict(Synthetic=2)",
    "empty_repeats": ("classes = ('D40',)", "0.1"),
    "labelled_classes": "dict(Synthetic=('D40',))",
    "crop_side": "64",
    **dict.fromkeys(["mixup_prob", "paste_prob", "flip_prob", "wide_prob"], "1.0"),
    **dict.fromkeys(["blur_prob", "compress_prob", "low_light_prob"], "1.0"),
    "spoil_prob": ("model = dict(type='SurfaceYOLODetector', surface_head=dict(type='SurfaceHead'))", "1.0"),
    "mosaic_prob": "0.0",
    "affine_scale": "0.9",
    "translate": "0.4",
    "shear": "10.0",
    "perspective": "0.001",
    "hsv_gains": "(0, 0, 0)",
    "plain_epochs": "0",
    "mosaic_tries": "5",
    "warm_sizes": ("img_size = 128", "((1.0, 0.5),)"),
    "val_interval": "2",
    "precision": ("precision = 'fp32'", "'bf16'"),
    "workers": "1",
    "deepen_factor": ("load_from = None", "0.67"),
    "widen_factor": ("load_from = None", "0.125"),
    "last_channels": ("load_from = None", "512"),
    "anchors": ("v7", "[[(9, 9), (20, 5), (5, 20)]] * 3"),
    "schedule": "dict(curve='cosine')",
    "ema": "dict(gamma=2)",
    "param_scheduler": "[dict(type='ConstantLR', factor=0.1)]",
    "optim_wrapper": "dict(paramwise_cfg=dict(custom_keys=dict(backbone=dict(lr_mult=0.01))))",
    "train_pipeline": "_base_.train_pipeline[:3] + _base_.train_pipeline[4:]",
    "test_pipeline": "[dict(step, img_size=96) if 'img_size' in step else step for step in _base_.test_pipeline]",
    "teacher": "'{teacher}'",
    "teacher_weight": ("teacher = '{teacher}'", "3.0"),
    "unlabelled_sets": ("teacher = '{teacher}'", "('{other}',)"),
}


@pytest.fixture(scope="module")
def behaviour(tmp_path_factory, tiny_config, synthetic_data, learnt_run):
    """What a run does with two batches of its last epoch but one and of its last."""
    root, known = tmp_path_factory.mktemp("effect"), {}
    for folder, seed in (("other", 2), ("two/north", 3), ("two/south", 4)):
        write_sample(root / folder, images=6, size=64, seed=seed)
    for folder in ("north", "south"):
        (root / "two" / folder / "Synthetic").rename(root / "two" / folder / "train")
    places = {"other": root / "other", "two": root / "two", "teacher": learnt_run}

    def observed(loop):
        loop.begin()
        loader, seen = loop.dataloader, []
        loader.sampler.max_epochs = loop.max_epochs
        for epoch in (1, 2):
            loader.sampler.set_epoch(epoch)
            loop._iter = epoch * len(loader)
            for index, batch in zip(range(2), loader, strict=False):
                loop.step(batch, Position(loop.iter + index, len(loader), loop.max_epochs))
        seen += [
            float(sum(each.double().sum() for each in loop.step.average.averages)),
            len(loader),
            loader.num_workers,
        ]
        return [*seen, loop.val_interval, loop.runner.val_dataloader.dataset[0]["inputs"].shape]

    def run(text):
        if text not in known:
            base, lines = tiny_config, text.format(**places)
            if lines.startswith("v7"):
                base = "rdd::yolov7_tiny.py"
                lines = f"img_size, batch_size, load_from, workers = 64, 2, None, 0{lines[2:]}"
                lines += f"\ndata_root = '{synthetic_data}'"
                lines += "\nmodel = dict(bbox_head=dict(min_matched_share=0))"
            folder = root / str(len(known))
            cfg = read_config(
                child_config(folder, base, lines), {"work_dir": str(folder), "experiment_name": f"effect{len(known)}"}
            )
            size_loaders(cfg)
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(RDDTrainLoop, "run", observed)
                known[text] = RDDRunner.from_cfg(cfg).train()
        return known[text]

    return run


def test_every_documented_setting_is_tried_and_a_run_repeats(behaviour):
    assert sorted(DOCUMENTED) == sorted([*CHANGES, "best_metric"])  # which test_best_metric_picks_the_epoch tries
    assert behaviour("") == behaviour("# again")


@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.slow
def test_a_setting_changes_the_run(behaviour, name):
    before, value = CHANGES[name] if isinstance(CHANGES[name], tuple) else ("", CHANGES[name])
    assert behaviour(f"{before}\n{name} = {value}") != behaviour(before)


@pytest.mark.parametrize(
    "loss", ["loss_bbox=dict(iou_mode='siou')", "loss_cls=dict(gamma=2.0)", "loss_dfl=dict(loss_weight=1.0)"]
)
@pytest.mark.slow
def test_a_loss_can_be_changed(behaviour, loss):
    assert behaviour(f"model = dict(bbox_head=dict({loss}))") != behaviour("")


@pytest.mark.parametrize(
    "text", ["optim_wrapper = dict(accumulative_counts=3)", "auto_scale_lr = dict(enable=True, base_batch_size=64)"]
)
@pytest.mark.slow
def test_what_mmengine_honours_takes_effect(behaviour, text):
    assert behaviour(text) != behaviour("")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("lr = 0.1", ["`lr`", "optim_wrapper.optimizer.lr"]),
        ("mosiac_prob = 0", ["Did you mean mosaic_prob"]),
        ("anchors = []", ["`anchors`"]),
        ("train_pipeline = _base_.train_pipeline[:2] + _base_.train_pipeline[-1:]\nflip_prob = 1", ["`flip_prob`"]),
        ("model = dict(test_cfg=dict(max_per_image=5))", ["Did you mean max_per_img"]),
        ("custom_hooks = [dict(type='EMAHook')]", ["`ema`"]),
        ("train_cfg = dict(_delete_=True, type='IterBasedTrainLoop', max_iters=2)", ["max_epochs"]),
        ("train_pipeline = [dict(type='NoSuchTransform')]", ["NoSuchTransform"]),
    ],
)
@pytest.mark.slow
def test_what_would_have_no_effect_is_refused(tmp_path, tiny_config, text, words):
    run_rdd("train", child_config(tmp_path, tiny_config, text), "--work-dir", tmp_path / "run").assert_refused(*words)


def test_a_name_counts_as_read_only_where_it_has_an_effect(tmp_path, tiny_config):
    parent = child_config(
        tmp_path / "a", tiny_config, "lr = 0.1\nstep = 2\noptim_wrapper = dict(optimizer=dict(lr=lr))"
    )
    assert (
        read_config(child_config(tmp_path / "b", parent, "val_interval = _base_.step"), {}).train_cfg.val_interval == 2
    )
    late = child_config(tmp_path / "c", parent, "val_interval = _base_.step\nlr = 0.2")
    run_rdd("train", late).assert_refused(late, "`lr`")
