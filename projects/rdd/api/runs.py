"""`rdd.train` and `rdd.test`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rdd import zoo
from rdd.api.options import (
    ConfigOptions,
    PathLike,
    config_options,
    interruptible,
    listed,
    load_plugin,
    precision_of,
)
from rdd.choices import Large, Split, Tracker
from rdd.errors import check_choices, check_ranges

if TYPE_CHECKING:
    from rdd.scoring import Report


@dataclass(frozen=True, repr=False)
class RunResult:
    """A finished training or test. You can pass it wherever a model or a work folder is expected.

    `report` is None where nothing was scored by our metric, and on all processes but the main one.
    """

    work_dir: Path
    weights: Path
    report: "Report | None"

    def __fspath__(self) -> str:
        return str(self.work_dir)

    def __repr__(self) -> str:
        return f"Results in {self.work_dir}" + (f"\n{self.report.table()}" if self.report else "")

    def _repr_html_(self) -> str | None:
        from rdd.io.notebook import picture_html

        if not self.report:
            return None
        pictures = (self.work_dir / name for name in ("curves.png", "predictions.jpg"))
        return self.report._repr_html_() + "".join(
            picture_html(path.read_bytes()) for path in pictures if path.exists()
        )


def model_path(model: PathLike) -> str:
    """A test's folder holds no model, but its result knows the one that was scored."""
    return os.fspath(model.weights if isinstance(model, RunResult) else model)


def train(
    config: PathLike,
    *,
    data: PathLike | None = None,
    epochs: int | None = None,
    img_size: int | None = None,
    batch_size: int | None = None,
    pretrained: PathLike | None = None,
    teacher: PathLike | None = None,
    seed: int | None = None,
    device: str | None = None,
    work_dir: PathLike | None = None,
    resume: bool | PathLike | None = None,
    max_hours: float | None = None,
    cache_dir: PathLike | None = None,
    compile: bool | None = None,
    tracker: Tracker | None = None,
    int8: bool = False,
    amp: bool | None = None,
    cfg_options: ConfigOptions = None,
    imports: Sequence[PathLike] | None = None,
    launcher: str = "none",
) -> RunResult:
    """Trains a model and scores its best epoch. Ctrl-C saves a checkpoint, and `resume=True` continues from it."""
    check_choices(tracker=(tracker, Tracker))
    check_ranges(seed=(seed, 0, 2**31), max_hours=(max_hours, 1e-6, 1e6))
    path = zoo.find_config(os.fspath(config))
    load_plugin(listed(imports))
    from rdd.plugin.compat.config_links import follows_links
    from rdd.plugin.runs import stock, training
    from rdd.plugin.settings.reading import change, read_config
    from rdd.plugin.train.work_folder import LATEST
    from rdd.plugin.weights.files import BEST

    options = config_options(cfg_options, {"work_dir": work_dir, "randomness.seed": seed})
    cfg = read_config(path, options)
    checkpoint = LATEST if resume is True else os.fspath(resume) if resume else None
    flags = {
        "--data": ("data_root", data),
        "--epochs": ("max_epochs", epochs),
        "--img-size": ("img_size", img_size),
        "--batch-size": ("batch_size", batch_size),
        "--teacher": ("teacher", teacher and model_path(teacher)),
        "--max-hours": ("max_hours", max_hours),
        "--cache-dir": ("cache_dir", cache_dir),
        "--compile": ("compile_network", compile),
    }
    if not follows_links(cfg):
        given = {flag: value for flag, (_, value) in flags.items()}
        stock.prepare(cfg, given | {"--pretrained": pretrained, "--tracker": tracker, "--int8": int8}, device, launcher)
        report = stock.train(cfg, amp, checkpoint)
    else:
        options |= config_options(None, dict(flags.values(), precision=precision_of(amp)))
        change(cfg, options)
        start = model_path(pretrained) if pretrained else None
        with interruptible():
            report = training.train(
                cfg,
                options,
                pretrained=start,
                resume=checkpoint,
                device=device,
                launcher=launcher,
                tracker=tracker,
                int8=int8,
            )
    return RunResult(Path(cfg.work_dir), Path(cfg.work_dir, BEST), report)


def test(
    config: PathLike,
    checkpoint: PathLike,
    *,
    data: PathLike | None = None,
    split: Split | None = None,
    img_size: int | None = None,
    batch_size: int | None = None,
    score_thr: float | None = None,
    nms_iou: float | None = None,
    device: str | None = None,
    work_dir: PathLike | None = None,
    show_dir: PathLike | None = None,
    tta: bool = False,
    large: Large | None = None,
    tile_size: int | None = None,
    amp: bool | None = None,
    cfg_options: ConfigOptions = None,
    imports: Sequence[PathLike] | None = None,
    launcher: str = "none",
) -> RunResult:
    """Scores a model on labelled images. Classes, input size and thresholds come from its weights."""
    check_choices(split=(split, Split), large=(large, Large))
    check_ranges(score_thr=(score_thr, 0, 1), nms_iou=(nms_iou, 0, 1))
    path, weights = zoo.find_config(os.fspath(config)), zoo.find_weights(model_path(checkpoint))
    load_plugin(listed(imports))
    from rdd.plugin.compat.config_links import follows_links
    from rdd.plugin.compat.model_zoo import nms_iou_key
    from rdd.plugin.runs import stock, testing
    from rdd.plugin.settings.reading import change, read_config
    from rdd.plugin.settings.unread import own_modules

    cfg = read_config(path, config_options(cfg_options, {"work_dir": work_dir}))
    if not follows_links(cfg):
        given: dict[str, object] = {
            "--data": data,
            "--split": split,
            "--img-size": img_size,
            "--batch-size": batch_size,
            "--amp": amp,
        }
        given |= {"--score-thr": score_thr, "--nms-iou": nms_iou, "--show-dir": show_dir, "--tta": tta}
        given |= {"--large": large, "--tile-size": tile_size}
        stock.prepare(cfg, given, device, launcher)
        stock.test(cfg, weights)
        return RunResult(Path(cfg.work_dir), weights, None)
    flags = {
        "data_root": data,
        "test_dataloader.dataset.split": split,
        "img_size": img_size,
        "batch_size": batch_size,
        nms_iou_key(cfg): nms_iou,
        "test_cfg.precision": precision_of(amp),
    }
    change(cfg, config_options(None, flags))
    for metric in testing.road_metrics(cfg) if score_thr is not None else ():
        metric.score_thr = score_thr
    testing.prepare(cfg, weights)

    def load_predictor(**options: Any) -> Any:
        from rdd.predictor import Predictor

        return Predictor(weights, device=device, imports=[*listed(imports), *own_modules(cfg)], **options).predict

    views = {"tta": tta, "large": None if large == "resize" else large, "tile_size": tile_size}
    views = {name: value for name, value in views.items() if value}
    pictures = Path(show_dir) if show_dir else None
    report = testing.test(
        cfg, weights, load_predictor, views=views, device=device, launcher=launcher, show_dir=pictures
    )
    return RunResult(Path(cfg.work_dir), weights, report)
