"""Which images an epoch draws, and in what order."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from mmengine.dataset import DefaultSampler
from mmengine.registry import DATA_SAMPLERS


class SeededIndex(int):
    """An index that also carries its seed and the epoch, which persistent workers cannot learn otherwise."""

    seed: tuple[int, ...]
    epoch: int
    max_epochs: int | None

    def moved_to(self, index: int) -> "SeededIndex":
        moved = SeededIndex(index)
        vars(moved).update(vars(self))
        return moved


@DATA_SAMPLERS.register_module()
class EpochSampler(DefaultSampler):
    """Draws each image as often as its `repeats` says; a fraction is a chance. All epochs have one length.

    The training loop sets `max_epochs`, and `skip` for a run that resumes within an epoch.
    """

    max_epochs: int | None = None
    skip = 0

    def __init__(self, dataset: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(dataset, *args, **kwargs)
        self.repeats = np.array([dataset.get_data_info(index).get("repeats", 1.0) for index in range(len(dataset))])
        self.num_samples = math.ceil(max(1, round(self.repeats.sum())) / self.world_size)
        self.total_size = self.num_samples * self.world_size

    def __iter__(self) -> Iterator[int]:
        skip, self.skip = self.skip, 0
        random = np.random.default_rng([self.seed, self.epoch])
        order = random.permutation(len(self.repeats)) if self.shuffle else np.arange(len(self.repeats))
        # Systematic sampling: each image is drawn `repeats` times, rounded up or down.
        marks = (np.arange(self.total_size) + random.random()) * self.repeats.sum() / self.total_size
        drawn = order[np.searchsorted(self.repeats[order].cumsum()[:-1], marks, side="right")]
        if self.shuffle:
            random.shuffle(drawn)
        for place in range(self.rank + skip * self.world_size, self.total_size, self.world_size):
            index = SeededIndex(drawn[place])
            index.seed, index.epoch, index.max_epochs = (self.seed, self.epoch, place), self.epoch, self.max_epochs
            yield index
