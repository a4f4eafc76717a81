"""Sharing a machine among runs that go side by side."""

import os
from typing import NamedTuple

import torch

from rdd.errors import UserError
from rdd.machine import usable_cores
from rdd.plugin.hardware import parse_device


class Slot(NamedTuple):
    """A device and CPU cores for one run at a time. Empty `cores` means all of them."""

    device: str
    cores: tuple[int, ...] = ()

    def occupy(self) -> dict[str, str]:
        """Binds this thread, and so the processes that it starts, to the cores. Returns their environment."""
        if not self.cores:
            return dict(os.environ)
        if hasattr(os, "sched_setaffinity"):
            os.sched_setaffinity(0, self.cores)
        return os.environ | {"OMP_NUM_THREADS": str(len(self.cores))}


def share_out(devices: str | None, jobs: int | None, runs: int) -> list[Slot]:
    """By default a slot for each GPU, or one for the whole CPU."""
    parsed = [parse_device(device) for device in (devices.split(",") if devices else [None])]
    names = [f"{kind}:{index}" if index is not None else kind for kind, index in parsed]
    if names == ["cuda"]:
        names = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else list(range(usable_cores()))
    if names == ["cpu"] and (jobs or 1) > len(cores):
        raise UserError(f"--jobs {jobs} is more than this machine's cores: give at most {len(cores)}.")
    count = min(jobs or len(names), runs)
    if count == 1:
        return [Slot(names[0])]
    return [Slot(names[place % len(names)], tuple(cores[place::count] or cores)) for place in range(count)]
