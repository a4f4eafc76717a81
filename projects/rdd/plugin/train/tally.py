"""Losses and skipped updates, summed on the device until a log line wants them."""

from typing import NamedTuple

import torch
from mmengine.dist import get_world_size

from rdd.errors import UserError


class LogLine(NamedTuple):
    losses: dict[str, float]  # means over the batches that were finite
    skipped: int


class Tally:
    def __init__(self) -> None:
        self.names: list[str] = []
        self.rows: list[torch.Tensor] = []
        self.finite: list[torch.Tensor] = []
        self.troubled: list[float] = []  # the updates since the last log line without a skip

    def add_batch(self, losses: dict[str, torch.Tensor], summed_images: int | None) -> None:
        """`summed_images` is this process's batch, for a loss that is a sum over the images of all processes."""
        self.names = list(losses)
        divisor = summed_images * get_world_size() if summed_images else 1
        self.rows.append(torch.stack([value.float().reshape(()) for value in losses.values()]) / divisor)

    def add_update(self, is_finite: torch.Tensor) -> None:
        self.finite.append(is_finite)

    def read(self) -> LogLine:
        """Reads the sums from the device, the step's only read-back. Raises UserError if most updates were skipped."""
        rows = torch.stack(self.rows)
        means = torch.where(rows.isfinite(), rows, torch.nan).nanmean(0).nan_to_num()
        values = torch.stack([*means, *(each.to(means) for each in self.finite)]).tolist()
        finite, self.rows, self.finite = values[len(means) :], [], []
        self.troubled = [] if finite and all(finite) else self.troubled + finite
        if self.troubled.count(0) > max(1, len(self.troubled) / 2):
            raise UserError(
                "The loss or its gradient is not finite: "
                "lower optim_wrapper.optimizer.lr, or set precision=fp32, with --cfg-options."
            )
        return LogLine(dict(zip(self.names, values, strict=False)), finite.count(0))
