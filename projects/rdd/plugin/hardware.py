"""Chooses the device, and the fastest safe settings for it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import mmengine.device.utils
import torch
from mmengine.device import get_device
from torch import nn

from rdd.errors import UserError
from rdd.machine import usable_cores
from rdd.plugin.models.head import RoadHead

PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
MAX_WORKERS = 16


def parse_device(device: str | None) -> tuple[str, int | None]:
    """The device's kind, cpu or cuda, and its number if one is given."""
    match = re.fullmatch(r"cpu|cuda|(?:cuda:)?(\d+)", device or ("cuda" if torch.cuda.is_available() else "cpu"))
    if not match:
        raise UserError(
            f"--device {device} is not a device: use cpu, cuda or cuda:N, and tools/dist_train.sh for several."
        )
    kind = "cpu" if match[0] == "cpu" else "cuda"
    if kind == "cuda" and int(match[1] or 0) >= torch.cuda.device_count():
        raise UserError(f"--device {device}: PyTorch sees {torch.cuda.device_count()} GPUs; use --device cpu.")
    return kind, int(match[1]) if match[1] else None


def select_device(device: str | None) -> str:
    """Makes mmengine use the device, and returns its kind."""
    kind, number = parse_device(device)
    if kind == "cuda":
        torch.cuda.set_device(number or 0)
    mmengine.device.utils.DEVICE = kind
    return kind


def compute_dtype(precision: str, model: nn.Module) -> torch.dtype:
    """The type to compute in. `auto` is the shortest type that the hardware has natively.

    Emulated bf16 is slower than fp32. A model without our head stays in fp32, since it would decode its boxes in the
    short type too.
    """
    if precision in PRECISIONS:
        return PRECISIONS[precision]
    if precision != "auto":
        raise UserError(f"precision = {precision!r} is unknown: use auto, {', '.join(PRECISIONS)}.")
    if not isinstance(getattr(model, "bbox_head", None), RoadHead):
        return torch.float32
    if has_bf16(get_device()):
        return torch.bfloat16
    return torch.float16 if get_device() == "cuda" else torch.float32


def has_bf16(device: str) -> bool:
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device == "cpu" and torch.cpu._is_avx512_bf16_supported()


def autocast(dtype: torch.dtype) -> torch.autocast:
    enabled = dtype != torch.float32
    return torch.autocast(get_device(), dtype if enabled else None, enabled=enabled, cache_enabled=False)


@contextmanager
def without_kernel_search() -> Iterator[None]:
    """Turns off cuDNN's search for the fastest kernels, which takes up to a minute for each new shape."""
    before, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, False
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = before


def loader_workers() -> int:
    """Enough workers to feed a GPU. On a small CPU they would only take cores from the network."""
    cores = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    return max(1, min(cores - 1, MAX_WORKERS)) if get_device() == "cuda" else cores // 8


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error)
