"""Saving: a checkpoint every epoch and on a signal, and the best model file."""

from pathlib import Path

from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from rdd.errors import UserError
from rdd.io.atomic import atomic_path, write_text
from rdd.plugin.compat.checkpoints import INFO_KEY, Checkpoint
from rdd.plugin.settings.reading import repeatable_flags
from rdd.plugin.train import work_folder
from rdd.plugin.train.resuming import add_state
from rdd.plugin.train.state import detector
from rdd.plugin.weights.files import BEST, model_info, read_validation, save_model_file

BEST_METRICS = {"map50": "map50", "map50_95": "map50_95", "f1": "best_f1"}


@HOOKS.register_module()
class SafeCheckpointHook(Hook):
    """Writes atomically, and deletes an old checkpoint only once the new one is on disk.

    It stores no paths, so a copied folder is a run of its own. The best score lives in the best model's file.

    Args:
        max_keep_ckpts: How many checkpoints are kept. With two, a run can resume even if the last is damaged.
        half: Stores the best model in fp16.
        best_metric: What makes an epoch the best: `map50`, `map50_95`, or `f1` at the best threshold.
    """

    def __init__(
        self, interval: int = 1, max_keep_ckpts: int = 2, half: bool = False, best_metric: str = "map50"
    ) -> None:
        if best_metric not in BEST_METRICS:
            raise UserError(f"best_metric is {best_metric!r}: choose from {', '.join(BEST_METRICS)}.")
        self.best_metric = best_metric
        self.interval, self.max_keep_ckpts, self.half = interval, max_keep_ckpts, half
        self.is_training = False
        self.thresholds: dict[int, float] = {}  # by the iteration at which they were validated

    def before_train(self, runner: Runner) -> None:
        if not hasattr(runner.train_loop, "step"):
            raise UserError(
                f"train_cfg asks for {type(runner.train_loop).__name__}, but our configs train with RDDTrainLoop: "
                "set `max_epochs`, or write a stock mmdet config, which is trained as it is."
            )
        self.is_training = True

    @master_only
    def save_progress(self, runner: Runner, is_last: bool, images: int = 0) -> None:
        """Saves a checkpoint. `images` is the number done in an unfinished epoch."""
        if runner.epoch % self.interval and not is_last and runner.epoch < runner.max_epochs:
            return
        folder = Path(runner.work_dir)
        path = folder / work_folder.checkpoint_name(runner.epoch, images)
        meta = {"epoch": runner.epoch, "images_into_epoch": images}
        with atomic_path(path) as partial:
            runner.save_checkpoint(
                str(folder), partial.name, save_param_scheduler=bool(runner.param_schedulers), meta=meta
            )
        write_text(folder / "last_checkpoint", str(path))  # for mmdet's own tools
        saved = work_folder.checkpoints(folder)
        if self.max_keep_ckpts > 0:
            for old in saved[: saved.index(path) + 1][: -self.max_keep_ckpts]:
                old.unlink()

    def before_save_checkpoint(self, runner: Runner, checkpoint: Checkpoint) -> None:
        add_state(checkpoint, runner.train_loop.step)
        meta = checkpoint["meta"]
        # Weights that were not validated have no threshold.
        meta[INFO_KEY] = model_info(runner.cfg, self.thresholds.get(runner.iter)).to_json()
        meta["flags"] = repeatable_flags(runner.cfg)
        # Without the logger's NumPy values, a checkpoint passes PyTorch's `weights_only` anywhere.
        checkpoint["message_hub"]["log_scalars"] = {}
        checkpoint["message_hub"]["runtime_info"].pop("eta", None)

    @master_only
    def after_val_epoch(self, runner: Runner, metrics: dict[str, float] | None = None) -> None:
        if not metrics or "rdd/map50" not in metrics or not self.is_training:
            return
        self.thresholds[runner.iter] = float(metrics["rdd/score_thr"])
        path = Path(runner.work_dir, BEST)
        figures = {name: float(metrics[f"rdd/{key}"]) for name, key in BEST_METRICS.items()}
        if figures[self.best_metric] >= (read_validation(path) or {}).get(self.best_metric, 0):
            info = model_info(runner.cfg, metrics["rdd/score_thr"])
            validation = {"epoch": runner.epoch, **figures}
            save_model_file(path, detector(runner).state_dict(), info, self.half, validation)

    @master_only
    def after_train(self, runner: Runner) -> None:
        """Saves the last weights as the best model, if the run had no validation."""
        self.is_training = False
        path = Path(runner.work_dir, BEST)
        if read_validation(path) is None:
            save_model_file(path, detector(runner).state_dict(), model_info(runner.cfg), self.half)
