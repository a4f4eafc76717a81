"""What the data loader needs beside a dataset: the sampler, packing, collation and the workers' start."""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
import torch
from mmdet.datasets.transforms import PackDetInputs
from mmdet.structures.bbox import get_box_tensor
from mmengine.dataset import DefaultSampler
from mmengine.registry import DATA_SAMPLERS, FUNCTIONS, TRANSFORMS


class Draw(int):
    """An index that also says where the run stands, which is how persistent workers learn it."""

    seed: int
    epoch: int
    max_epochs: int | None


@DATA_SAMPLERS.register_module()
class EpochSampler(DefaultSampler):
    """Yields Draws. The schedule sets `max_epochs`, and a run resumed within an epoch sets `skip`."""

    max_epochs: int | None = None
    skip = 0

    def __iter__(self) -> Iterator[int]:
        skip, self.skip = self.skip, 0
        for index in list(super().__iter__())[skip:]:
            draw = Draw(index)
            draw.seed, draw.epoch, draw.max_epochs = self.seed, self.epoch, self.max_epochs
            yield draw


@TRANSFORMS.register_module()
class PackChannelsLast(PackDetInputs):
    """Leaves the pixels interleaved, which is how the network takes them, where upstream reorders them."""

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        pixels = np.ascontiguousarray(results.pop("img"))
        return super().transform(results) | {"inputs": torch.from_numpy(pixels).permute(2, 0, 1)}


@FUNCTIONS.register_module()
def stack_samples(samples: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """A training batch in mmyolo's form. Unlike `yolov5_collate`, it takes boxes as plain tensors too."""
    rows = []
    for index, sample in enumerate(samples):
        truth = sample["data_samples"].gt_instances
        boxes = get_box_tensor(truth.bboxes)
        rows.append(torch.cat([boxes.new_full((len(boxes), 1), index), truth.labels[:, None], boxes], dim=1))
    inputs = torch.utils.data.default_collate([sample["inputs"].permute(1, 2, 0) for sample in samples]).permute(
        0, 3, 1, 2
    )
    return {"inputs": inputs, "data_samples": {"bboxes_labels": torch.cat(rows)}}


def exit_on_parents_sigterm(parent: int) -> None:
    while signal.sigwaitinfo({signal.SIGTERM}).si_pid != parent:
        pass
    os._exit(0)


@FUNCTIONS.register_module()
def start_worker(worker_id: int) -> None:
    """A terminal or a scheduler signals every process of a run. Workers must live on until the trainer has saved."""
    cv2.setNumThreads(0)
    np.random.seed(torch.initial_seed() % 2**32)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(signal, "sigwaitinfo"):
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
        threading.Thread(target=exit_on_parents_sigterm, args=(os.getppid(),), daemon=True).start()
