"""`rdd test`: scoring weights on a split."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import is_main_process
from mmengine.registry import DATASETS

from rdd.console import console
from rdd.detections import Detections
from rdd.errors import UserError
from rdd.io.model_file import read_model_info
from rdd.plugin.compat.checkpoints import checkpoint_info, read_checkpoint
from rdd.plugin.compat.config_links import overridden
from rdd.plugin.compat.model_zoo import adopt_weights_settings
from rdd.plugin.dataset import shared_reads
from rdd.plugin.metric import RDDMetric
from rdd.plugin.runs.results import Evaluation
from rdd.plugin.runs.runner import RDDRunner, join_processes, plain_errors, size_loaders
from rdd.plugin.settings.reading import read_config
from rdd.plugin.train import work_folder
from rdd.plugin.weights.files import model_info, read_validation, save_model_file
from rdd.scoring import Report, score

# Settings of a model config that change what its weights compute, even where every tensor fits.
LAYERS = ("backbone", "neck")


def prepare(config: str | Path, path: Path, options: Mapping[str, Any], split: str) -> Config:
    """The config for testing the weights in `path`."""
    cfg = read_config(config, options)
    checkpoint = read_checkpoint(path)
    trained = checkpoint.get("meta", {}).get("dataset_meta", {})
    if "classes" in overridden(cfg) and tuple(cfg.classes) != tuple(trained.get("classes", cfg.classes)):
        raise UserError(f"{path} was trained on {', '.join(trained['classes'])}: leave `classes` out of the options.")
    adopt_weights_settings(cfg, trained)
    if info := checkpoint_info(checkpoint, path):
        configured = model_info(cfg).model
        if changed := [part for part in LAYERS if configured[part] != info.model.get(part)]:
            raise UserError(f"{path} has another {changed[0]} than {config}: test it with its run's config.py.")
        if cfg.test_evaluator.get("score_thr") is None:
            cfg.test_evaluator.score_thr = info.score_thr
    cfg.test_dataloader.dataset.split = split
    cfg.work_dir = cfg.get("work_dir") or str(work_folder.ROOT / f"{Path(cfg.filename).stem}-test")
    return cfg


def test(
    cfg: Config, weights: Path, *, device: str | None = None, launcher: str = "none", show_dir: Path | None = None
) -> Report | None:
    """Returns the report, on the main process."""
    cfg.launcher = join_processes(launcher, device)
    size_loaders(cfg)
    with shared_reads(), plain_errors():
        dataset = DATASETS.build(dict(cfg.test_dataloader.dataset, pipeline=[]))
        if is_main_process():
            console.print(getattr(dataset, "report", ""))
        return evaluate(cfg, weights, show_dir=show_dir)


def test_predictor(
    cfg: Config, weights: Path, predict: Callable[[list[Path]], Iterable[Detections]], show_dir: Path | None = None
) -> Report | None:
    """Scores what a predictor finds, which is how test-time augmentation is the same here as in `rdd predict`."""
    dataset = DATASETS.build(dict(cfg.test_dataloader.dataset, pipeline=[], lazy_init=True))
    images = dataset.select()
    console.print(dataset.report)
    predictions, truths = list(predict([image.path for image in images])), [image.truth for image in images]
    report = score(predictions, truths, [image.country for image in images], cfg.test_evaluator.get("score_thr"))
    Evaluation(report, predictions, truths).write(cfg, weights, show_dir)
    return report


def evaluate(cfg: Config, weights: Path, retune: bool = False, show_dir: Path | None = None) -> Report | None:
    """Scores the weights and writes the results. `retune` stores the best threshold in their file."""
    cfg = copy.deepcopy(cfg)
    cfg.merge_from_dict({"load_from": str(weights), "resume": False, "experiment_name": "test"})
    cfg.default_hooks.pop("ema", None)  # the file's weights are the averaged ones
    runner = RDDRunner.from_cfg(cfg)
    runner.test()
    if not is_main_process():
        return None
    metric = next(metric for metric in runner.test_evaluator.metrics if isinstance(metric, RDDMetric))
    assert metric.report
    if retune:
        # Validation during the run used reduced precision.
        info = replace(read_model_info(weights), score_thr=metric.report.best_score_thr)
        save_model_file(weights, read_checkpoint(weights)["state_dict"], info, validation=read_validation(weights))
    Evaluation(metric.report, metric.predictions, metric.truths).write(cfg, weights, show_dir)
    return metric.report
