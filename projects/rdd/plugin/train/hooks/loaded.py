"""Keeps a test from scoring weights that are random, or that fit only in part."""

from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from rdd.errors import UserError
from rdd.plugin.compat.checkpoints import Checkpoint
from rdd.plugin.train.state import detector
from rdd.plugin.weights.files import require_fit, state_of


@HOOKS.register_module()
class LoadedWeightsHook(Hook):
    has_weights = False

    def after_load_checkpoint(self, runner: Runner, checkpoint: Checkpoint) -> None:
        require_fit(detector(runner), state_of(checkpoint), runner.cfg.get("load_from") or "The checkpoint")
        self.has_weights = True

    def before_train(self, runner: Runner) -> None:
        self.has_weights = True

    def before_test(self, runner: Runner) -> None:
        if not self.has_weights:
            raise UserError("There are no weights to test: set `load_from` to a model file or a checkpoint.")
