"""`rdd test`: scoring weights on a split."""

import copy
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

from mmengine.config import Config
from mmengine.dist import is_main_process

from rdd.console import console
from rdd.errors import UserError
from rdd.io.model_file import read_model_info
from rdd.machine import keep_freed_memory
from rdd.plugin.compat.checkpoints import checkpoint_info, read_checkpoint
from rdd.plugin.compat.config_links import overridden
from rdd.plugin.compat.model_zoo import adopt_weights_settings
from rdd.plugin.dataset import report_of, shared_reads
from rdd.plugin.metric import RDDMetric
from rdd.plugin.runs import by_predictor
from rdd.plugin.runs.results import Evaluation
from rdd.plugin.runs.runner import RDDRunner, join_processes, plain_errors, size_loaders
from rdd.plugin.runs.trackers import drop_trackers
from rdd.plugin.settings.reading import change
from rdd.plugin.settings.stored import NAME as STORED_CONFIG
from rdd.plugin.settings.stored import NOT_PLAIN, read_settings
from rdd.plugin.train import work_folder
from rdd.plugin.train.evaluation import Predict
from rdd.plugin.weights.files import model_info, read_validation, save_model_file
from rdd.plugin.weights.model_config import changed_parts
from rdd.plugin.weights.split import keep_split
from rdd.scoring import Report


def prepare(cfg: Config, path: Path) -> None:
    """Fits the config to the weights in `path`."""
    checkpoint = read_checkpoint(path)
    trained = checkpoint.get("meta", {}).get("dataset_meta", {})
    if "classes" in overridden(cfg) and tuple(cfg.classes) != tuple(trained.get("classes", cfg.classes)):
        raise UserError(f"{path} was trained on {', '.join(trained['classes'])}: leave `classes` out of the options.")
    configured = shown_settings(cfg)
    adopt_weights_settings(cfg, trained)
    for flag, value in shown_settings(cfg).items():
        if value != configured[flag] and is_main_process():
            console.print(f"Taking {flag} {value} from the weights, not the config's {configured[flag]}.")
    if info := checkpoint_info(checkpoint, path):
        if changed := [part for part in changed_parts(cfg.model, info.model) if part in ("backbone", "neck")]:
            raise UserError(f"{path} has another {changed[0]} than {cfg.filename}: test it with its run's config.py.")
        keep_split(cfg, info)
        for metric in road_metrics(cfg):
            if metric.get("score_thr") is None:
                metric.score_thr = info.score_thr
    keep_held_out(cfg, path.parent / STORED_CONFIG)
    cfg.work_dir = cfg.get("work_dir") or str(work_folder.ROOT / f"{Path(cfg.filename).stem}-test")


def keep_held_out(cfg: Config, stored: Path) -> None:
    """On the same data, tests on the fold or country that the run held out: it trained on the usual images."""
    keys = ("fold", "val_country")
    try:
        trained = read_settings(stored)
        is_same_data = Path(trained["data_root"]).resolve() == Path(cfg.data_root).resolve()
    except (OSError, KeyError, *NOT_PLAIN):
        return
    held_out = {key: trained[key] for key in keys if trained.get(key)}
    if held_out and is_same_data and not any(cfg.get(key) or key in overridden(cfg) for key in keys):
        change(cfg, held_out)


def shown_settings(cfg: Config) -> dict[str, float]:
    return {"--img-size": cfg.img_size, "--nms-iou": model_info(cfg).nms_iou}


def road_metrics(cfg: Config) -> list[Any]:
    metrics = cfg.test_evaluator if isinstance(cfg.test_evaluator, list) else [cfg.test_evaluator]
    return [metric for metric in metrics if metric.get("type") == "RDDMetric"]


def test(
    cfg: Config,
    weights: Path,
    load_predictor: Callable[..., Predict],
    *,
    views: Mapping[str, Any],
    device: str | None = None,
    launcher: str = "none",
    show_dir: Path | None = None,
) -> Report | None:
    """Returns the report, on the main process.

    `load_predictor` takes a Predictor's options. `views` are those of them that change how an image is looked at.
    """
    cfg.launcher = join_processes(launcher, device)
    size_loaders(cfg)
    keep_freed_memory()
    if views:
        by_predictor.require_possible(cfg, "--tta" if "tta" in views else "--large")
    with shared_reads(), plain_errors():
        predict = None
        if views or by_predictor.is_faster_and_exact(cfg, weights):
            predict = load_predictor(**{**by_predictor.predictor_options(cfg), **views})
        return evaluate(cfg, weights, show_dir=show_dir, predict=predict, views=views)


def evaluate(
    cfg: Config,
    weights: Path,
    retune: bool = False,
    show_dir: Path | None = None,
    predict: Predict | None = None,
    views: Mapping[str, Any] | None = None,
) -> Report | None:
    """Scores the weights and writes the results. `retune` stores the best threshold in their file."""
    cfg = copy.deepcopy(cfg)
    cfg.merge_from_dict({"load_from": str(weights), "resume": False, "experiment_name": "test"})
    drop_trackers(cfg)
    if predict:
        by_predictor.load_labels_only(cfg)
    runner = RDDRunner.from_cfg(cfg)
    runner.test_loop.predictor = predict
    if is_main_process() and not retune:  # a run has described its data already
        console.print(report_of(runner.test_dataloader.dataset))
    with redirect_stdout(StringIO()):  # mmengine announces the file there, where results go
        runner.load_checkpoint(str(weights))
    figures = runner.test()
    if not is_main_process():
        return None
    if others := {name: value for name, value in figures.items() if not name.startswith("rdd/")}:
        console.print(", ".join(f"{name} {value}" for name, value in others.items()))
    metric = next((metric for metric in runner.test_evaluator.metrics if isinstance(metric, RDDMetric)), None)
    if not metric or not metric.report:
        return None
    if retune and metric.report.overall.boxes:
        # Validation during the run used reduced precision.
        info = replace(read_model_info(weights), score_thr=metric.report.best_score_thr)
        save_model_file(weights, read_checkpoint(weights)["state_dict"], info, validation=read_validation(weights))
    Evaluation(metric.report, metric.predictions, metric.truths, views or {}).write(cfg, weights, show_dir)
    return metric.report
