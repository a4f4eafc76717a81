"""Gives a stock config's finished run a model file and scores, so that it predicts and is compared like ours."""

from pathlib import Path
from statistics import median

from mmengine.config import Config
from mmengine.dist import barrier, broadcast_object_list, is_main_process
from mmengine.runner import Runner, find_latest_checkpoint

from rdd import zoo
from rdd.errors import UserError
from rdd.inference.letterbox import STRIDE
from rdd.plugin.compat.checkpoints import read_checkpoint
from rdd.plugin.compat.zoo_detector import require_box_detector, with_lowest_score
from rdd.plugin.runs.runner import size_loaders
from rdd.plugin.runs.testing import evaluate
from rdd.plugin.weights.files import BEST, model_info, save_model_file, state_of
from rdd.plugin.weights.model_config import check_model_config
from rdd.plugin.weights.scored_steps import PLAIN_STEPS, name_of, scored_steps
from rdd.scoring import Report

SIZED_IMAGES = 5


def tested_size(runner: Runner) -> int:
    """The longer side that its own pipeline gives a typical validation image."""
    dataset = runner.val_dataloader.dataset
    indexes = range(0, len(dataset), max(1, len(dataset) // SIZED_IMAGES))
    return STRIDE * max(1, round(median(max(dataset[index]["inputs"].shape[1:]) for index in indexes) / STRIDE))


def our_config(runner: Runner) -> Config:
    """A config with the stock run's model and validation images, and our letterbox and metric."""
    stock = runner.cfg
    if runner.val_loop is None or "pipeline" not in stock.val_dataloader.dataset:
        raise UserError("it has no plain validation set.")
    require_box_detector("it", stock.model)
    if steps := [name_of(step) for step in scored_steps(stock) if name_of(step) not in PLAIN_STEPS]:
        raise UserError(f"prediction cannot repeat {steps[0]} of its test pipeline.")
    cfg = Config.fromfile(zoo.CONFIGS / "_base_/mmdet.py")
    classes = tuple(runner.val_dataloader.dataset.metainfo["classes"])
    cfg.merge_from_dict({"img_size": tested_size(runner), "classes": classes, "work_dir": stock.work_dir})
    scope = {"_scope_": stock.get("default_scope", "mmdet")}
    dataset = {key: value for key, value in stock.val_dataloader.dataset.items() if key != "batch_shapes_cfg"}
    # Without its links, nothing that is set from here on is overwritten.
    cfg = Config({key: value for key, value in cfg.to_dict().items() if key != "links"}, filename=stock.filename)
    cfg.model, cfg.launcher = scope | with_lowest_score(stock.model), stock.launcher
    cfg.test_dataloader.dataset = scope | dataset | {"pipeline": cfg.test_pipeline}
    check_model_config(model_info(cfg).model, "it")
    size_loaders(cfg)
    return cfg


def save_and_score(runner: Runner) -> Report | None:
    """Saves and scores a model file, from the checkpoint that `save_best` chose, or else the last."""
    cfg, folder = our_config(runner), Path(runner.work_dir)
    chosen = [runner.message_hub.get_info("best_ckpt") or find_latest_checkpoint(str(folder))]
    broadcast_object_list(chosen)
    if not chosen[0]:
        raise UserError("it saved no checkpoint.")
    if is_main_process():
        save_model_file(folder / BEST, state_of(read_checkpoint(chosen[0])), model_info(cfg))
    barrier()
    return evaluate(cfg, folder / BEST, retune=True)
