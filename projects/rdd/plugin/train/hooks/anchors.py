"""Checks the anchors against the data at the start of a run."""

import numpy as np
import torch
from mmengine.hooks import Hook
from mmengine.registry import HOOKS
from mmengine.runner import Runner

from rdd.plugin.models.yolov7.anchors import fit_anchors, matched_share
from rdd.plugin.train.state import detector, say
from rdd.plugin.transforms.boxes import labelled_boxes
from rdd.plugin.transforms.loading import training_window


@HOOKS.register_module()
class AnchorHook(Hook):
    """Fits new anchors where fewer than `min_share` of the boxes have one. A resumed run keeps its own."""

    def __init__(self, min_share: float = 0.98) -> None:
        self.min_share = min_share

    def before_train(self, runner: Runner) -> None:
        if runner._resume:
            return
        head, sizes = detector(runner).bbox_head, self.box_sizes(runner)
        share = matched_share(sizes, head.anchors.cpu().numpy().reshape(-1, 2), head.prior_match_thr)
        message = f"The anchors match {share:.1%} of the boxes"
        if share < self.min_share:
            fitted = fit_anchors(sizes, head.anchors.numel() // 2, head.prior_match_thr)
            if (fitted_share := matched_share(sizes, fitted, head.prior_match_thr)) > share:
                head.set_anchors(torch.from_numpy(fitted))
                listed = ", ".join(f"{width:.0f}x{height:.0f}" for width, height in fitted)
                message += f"; fitted new ones that match {fitted_share:.1%}: {listed}"
        say(runner, f"{message}.")

    @staticmethod
    def box_sizes(runner: Runner) -> np.ndarray:
        """Widths and heights at the training size."""
        dataset, sizes = runner.train_dataloader.dataset, []
        for sample in map(dataset.get_data_info, range(len(dataset))):
            left, top, right, bottom = training_window(sample, runner.cfg.get("crop_side"))
            boxes, _ = labelled_boxes(sample)
            sizes.append((boxes[:, 2:] - boxes[:, :2]) * runner.cfg.img_size / max(right - left, bottom - top))
        return np.concatenate(sizes)
