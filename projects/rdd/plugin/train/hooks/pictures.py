"""The pictures of a training run: what the network is fed, and how it learns."""

from pathlib import Path
from typing import Any

import numpy as np
from mmengine.dist import master_only
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from rdd.detections import Detections
from rdd.io.drawing import contact_sheet, draw_detections, tinted
from rdd.io.images import write_image
from rdd.plugin.train.state import history
from rdd.scoring.history import plot_histories

SHOWN = 16


@HOOKS.register_module()
class PicturesHook(Hook):
    priority = "LOW"

    @master_only
    def before_train_iter(self, runner: Runner, batch_idx: int, data_batch: Any = None) -> None:
        if runner.iter or not isinstance(data_batch["data_samples"], dict):
            return
        rows = data_batch["data_samples"]["bboxes_labels"].numpy()
        pictures = []
        for index, image in enumerate(data_batch["inputs"][:SHOWN]):
            pixels, own = np.ascontiguousarray(image.permute(1, 2, 0).numpy()), rows[rows[:, 0] == index]
            size = {"width": pixels.shape[1], "height": pixels.shape[0]}
            truth = Detections(own[:, 2:], own[:, 1].astype(int), None, tuple(runner.cfg.classes), **size)
            if (masks := data_batch["data_samples"].get("surface_masks")) is not None:
                pixels = tinted(pixels, masks[index].numpy())
            pictures.append(draw_detections(pixels, truth))
        write_image(Path(runner.work_dir, "train_batch.jpg"), contact_sheet(pictures, columns=4))

    @master_only
    def after_train(self, runner: Runner) -> None:
        folder = Path(runner.work_dir)
        plot_histories({folder.name: history(runner)}, folder / "curves.png")
