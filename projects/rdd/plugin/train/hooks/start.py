"""How a run begins: its data, its memory layout, and where its weights come from."""

from pathlib import Path

import torch
from mmengine.device import get_device
from mmengine.dist import barrier, is_main_process
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import BaseLoop, Runner

from rdd.errors import UserError
from rdd.plugin.compat.checkpoints import Checkpoint, checkpoint_info
from rdd.plugin.models.blocks.depthwise import speed_up_depthwise
from rdd.plugin.train import work_folder
from rdd.plugin.train.state import detector, images_per_batch, say
from rdd.plugin.weights.files import model_info, require_fit, state_of
from rdd.plugin.weights.pretrained import load_pretrained

# Settings of a model config that leave the meaning of its weights alone.
NOT_STRUCTURE = ("test_cfg", "use_syncbn")


@HOOKS.register_module()
class StartHook(Hook):
    """Gives `load_from` and `resume` the meaning that users expect.

    `load_from` starts a new run and must fit; `resume` goes on from the work folder's latest whole checkpoint, or from
    `resume_from`, whatever `load_from` says. Upstream would resume from COCO's weights, and only warns of a misfit.
    """

    priority = "HIGHEST"

    def __init__(self, compile_network: bool | dict[str, object] = False) -> None:
        self.compile_network = compile_network
        self.resumed_from: Path | None = None
        self.training = False
        self.images_into_epoch = 0

    def before_run(self, runner: Runner) -> None:
        model = detector(runner)
        self.training = isinstance(runner._train_loop, BaseLoop) and not runner._has_loaded
        if not self.training:
            return
        say(runner, getattr(runner.train_dataloader.dataset, "report", ""))
        if not runner.distributed:  # DDP has already laid its buckets out
            model.to(memory_format=torch.channels_last)
        speed_up_depthwise(model)
        folder = Path(runner.work_dir)
        if runner._resume:
            given = runner.cfg.get("resume_from")
            self.resumed_from = Path(given) if given else work_folder.latest_checkpoint(folder)
        continues_folder = self.resumed_from and self.resumed_from.resolve().parent == folder.resolve()
        earlier = [] if continues_folder else work_folder.weights_in(folder)
        if earlier and (self.resumed_from or not runner._resume):
            raise UserError(f"{folder} holds an earlier run's weights: pass --resume alone, or another --work-dir.")
        barrier()
        if runner._resume and not self.resumed_from:
            say(runner, f"Nothing to resume in {folder}: starting at the first epoch.")
            for path in earlier if is_main_process() else ():
                work_folder.set_aside(path)
        self.source, runner._load_from = runner._load_from, self.resumed_from and str(self.resumed_from)
        runner._resume = self.resumed_from is not None
        if (self.resumed_from or self.source) and hasattr(model.backbone, "pretrained"):
            model.backbone.pretrained = False

    def after_load_checkpoint(self, runner: Runner, checkpoint: Checkpoint) -> None:
        source = runner._load_from
        info = checkpoint_info(checkpoint, source)
        if self.training and info:
            current = model_info(runner.cfg).model
            changed = [key for key in current if key not in NOT_STRUCTURE and current[key] != info.model.get(key)]
            if checkpoint["meta"]["optimizer"] != type(runner.optim_wrapper.optimizer).__name__:
                changed.append("optimiser")
            if changed:
                raise UserError(
                    f"The model has changed since {source} ({', '.join(changed)}): "
                    "resume with its own config, or start a new run with it as --pretrained."
                )
            self.images_into_epoch = checkpoint["meta"]["images_into_epoch"]
        require_fit(detector(runner), state_of(checkpoint), source)

    def before_train(self, runner: Runner) -> None:
        model = detector(runner)
        if self.resumed_from:
            # Counted anew, since the batch size or the number of processes may have changed.
            loader = runner.train_dataloader
            batches = min(self.images_into_epoch // images_per_batch(runner), len(loader) - 1)
            runner.train_loop._iter = runner.epoch * len(loader) + batches
            loader.sampler.skip = batches * loader.batch_size
            say(runner, f"Resumed from {self.resumed_from}: {runner.epoch} of {runner.max_epochs} epochs are done.")
        elif self.source:
            say(runner, load_pretrained(model, self.source, runner.cfg.classes))
        elif getattr(model.backbone, "pretrained", None) is True:
            say(runner, f"Loaded timm's weights for {model.backbone.model_name}; the neck and the head are new.")
        else:
            say(runner, "Starting from random weights.")
        runner._has_loaded = True
        if self.compile_network:
            # The loss has shapes that change with every batch, and compiling the whole step fails in the optimiser.
            options = self.compile_network if isinstance(self.compile_network, dict) else {}
            model.backbone.compile(**options)
            model.neck.compile(**options)
        precision = str(getattr(runner.optim_wrapper, "dtype", torch.float32)).removeprefix("torch.")
        say(
            runner,
            f"Training at {runner.cfg.img_size} px in batches of {images_per_batch(runner)}, on {get_device()} "
            f"in {precision}. Results go to {runner.cfg.work_dir}.",
        )

    def before_test(self, runner: Runner) -> None:
        if not runner._has_loaded:
            raise UserError("There are no weights to test: set `load_from` to a model file or a checkpoint.")
