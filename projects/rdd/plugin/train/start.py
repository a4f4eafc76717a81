"""Where a run's weights come from."""

from pathlib import Path

import numpy as np
from mmengine.dist import barrier, is_main_process
from mmengine.runner import Runner

from rdd.errors import UserError
from rdd.plugin.train import work_folder
from rdd.plugin.train.state import detector, say
from rdd.plugin.transforms.boxes import labelled_boxes
from rdd.plugin.transforms.loading import training_window
from rdd.plugin.weights.pretrained import load_pretrained


class Start:
    """Gives `load_from` and `resume` the meaning that users expect.

    `load_from` starts a new run and must fit; `resume` goes on from the work folder's latest whole checkpoint, or from
    `resume_from`, whatever `load_from` says. Upstream would resume from COCO's weights, and only warns of a misfit.
    """

    def __init__(self, runner: Runner) -> None:
        self.runner, self.folder, cfg = runner, Path(runner.work_dir), runner.cfg
        self.checkpoint: Path | None = None
        self.new_tensors = list(detector(runner).state_dict())
        if cfg.get("resume"):
            given = cfg.get("resume_from")
            self.checkpoint = Path(given) if given else work_folder.latest_checkpoint(self.folder)
        runner._has_loaded = True  # the Runner has no public way to be told to load nothing
        if (self.checkpoint or cfg.get("load_from")) and hasattr(detector(runner).backbone, "pretrained"):
            detector(runner).backbone.pretrained = False  # avoids a download

    def claim_folder(self) -> None:
        resumes = self.runner.cfg.get("resume")
        continues_folder = self.checkpoint and self.checkpoint.resolve().parent == self.folder.resolve()
        earlier = [] if continues_folder else work_folder.weights_in(self.folder)
        if earlier and (self.checkpoint or not resumes):
            raise UserError(
                f"{self.folder} holds an earlier run's weights: pass --resume alone, or another --work-dir."
            )
        barrier()
        if resumes and not self.checkpoint:
            say(self.runner, f"Nothing to resume in {self.folder}: starting at the first epoch.")
            for path in earlier if is_main_process() else ():
                work_folder.set_aside(path)

    def load_starting_weights(self) -> None:
        runner, model = self.runner, detector(self.runner)
        if source := runner.cfg.get("load_from"):
            account, self.new_tensors = load_pretrained(model, source, runner.cfg.classes)
            say(runner, account)
        elif getattr(model.backbone, "pretrained", None) is True:
            say(runner, f"Loaded timm's weights for {model.backbone.model_name}; the neck and the head are new.")
        elif "Pretrained" in str(getattr(model.backbone, "init_cfg", None)):
            say(runner, "Loaded the backbone's weights from its init_cfg; the rest is new.")
        else:
            say(runner, "Starting from random weights.")
        if fit_to_boxes := getattr(getattr(model, "bbox_head", None), "fit_to_boxes", None):
            say(runner, fit_to_boxes(self.box_sizes()))

    def box_sizes(self) -> np.ndarray:
        """The widths and heights of the training boxes, in pixels at the training size."""
        dataset, cfg, sizes = self.runner.train_dataloader.dataset, self.runner.cfg, []
        for sample in map(dataset.get_data_info, range(len(dataset))):
            left, top, right, bottom = training_window(sample, cfg.get("crop_side"))
            boxes, labels = labelled_boxes(sample)
            sizes.append((boxes[:, 2:] - boxes[:, :2])[labels >= 0] * cfg.img_size / max(right - left, bottom - top))
        return np.concatenate(sizes)
