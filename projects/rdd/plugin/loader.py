"""What the data loader needs beside a dataset: packing, collation and the workers' start."""

import os
import signal
import threading
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
import torch
from mmdet.datasets.transforms import PackDetInputs
from mmdet.structures.bbox import get_box_tensor
from mmengine.registry import FUNCTIONS, TRANSFORMS

MIN_ROWS = 32


@TRANSFORMS.register_module()
class PackChannelsLast(PackDetInputs):
    """Packs the pixels channels-last, as the network takes them. Upstream reorders them to channels-first."""

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        pixels = np.ascontiguousarray(results.pop("img"))
        return super().transform(results) | {"inputs": torch.from_numpy(pixels).permute(2, 0, 1)}


@FUNCTIONS.register_module()
def stack_samples(samples: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A training batch in mmyolo's form. Unlike `yolov5_collate`, it takes boxes as plain tensors too.

    `padded` holds the same rows in a fixed shape, and the regions in which a class is not labelled.
    A run with a surface head also gets `surface_masks`.
    """
    rows = []
    for index, sample in enumerate(samples):
        truth, unlabelled = sample["data_samples"].gt_instances, sample["data_samples"].ignored_instances
        for boxes, labels in ((truth.bboxes, truth.labels), (unlabelled.bboxes, ~unlabelled.labels)):
            rows.append(torch.cat([torch.full((len(labels), 1), index), labels[:, None], get_box_tensor(boxes)], 1))
    table = torch.cat(rows)
    labels = {"bboxes_labels": table[table[:, 1] >= 0], "padded": padded(table)}
    if "gt_sem_seg" in samples[0]["data_samples"]:
        labels["surface_masks"] = torch.cat([sample["data_samples"].gt_sem_seg.sem_seg for sample in samples])
    pixels = torch.utils.data.default_collate([sample["inputs"].permute(1, 2, 0) for sample in samples])
    return {"inputs": pixels.permute(0, 3, 1, 2), "data_samples": labels}


def padded(rows: torch.Tensor) -> torch.Tensor:
    """Pads the rows with empty boxes up to a power of two, so that a step's shapes repeat."""
    count = max(MIN_ROWS, 1 << (len(rows) - 1).bit_length())
    return torch.nn.functional.pad(rows, (0, 0, 0, count - len(rows)))


def exit_on_parents_sigterm(parent: int) -> None:
    while signal.sigwaitinfo({signal.SIGTERM}).si_pid != parent:
        pass
    os._exit(0)


@FUNCTIONS.register_module()
def start_worker(worker_id: int) -> None:
    """Sets a loader worker up. It ignores signals sent to the whole run, so that it lives until the trainer saves."""
    cv2.setNumThreads(0)
    np.random.seed(torch.initial_seed() % 2**32)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(signal, "sigwaitinfo"):
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        threading.Thread(target=exit_on_parents_sigterm, args=(os.getppid(),), daemon=True).start()
