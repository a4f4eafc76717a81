"""PyTorch: half precision on a GPU, and the fp32 reference on a CPU."""

import warnings
from io import BytesIO
from pathlib import Path
from threading import Lock

import numpy as np
import torch

from rdd.errors import UserError
from rdd.inference.runtimes import TRACED_INFO_FILE, Outputs
from rdd.io.integrity import require_intact_archive
from rdd.io.model_file import ModelInfo

VERSION = str(torch.__version__)


def has_cuda() -> bool:
    return torch.cuda.is_available()


def check_device(name: str) -> torch.device:
    try:
        device = torch.device(name)
        torch.empty(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"--device {name} is not a device that PyTorch can use here: try cpu, or cuda:0.") from error
    return device


def from_trace(content: bytes, extra_files: dict[str, bytes] | None = None) -> torch.nn.Module:
    with warnings.catch_warnings(action="ignore"):  # TorchScript is deprecated
        return torch.jit.load(BytesIO(content), map_location="cpu", _extra_files=extra_files)


def read_export(path: Path) -> tuple[torch.nn.Module, ModelInfo]:
    """A traced file that `rdd export` wrote."""
    require_intact_archive(path)
    extra = {TRACED_INFO_FILE: b""}
    try:
        network = from_trace(path.read_bytes(), extra)
    except RuntimeError as error:
        raise UserError(f"{path} is damaged: get it again, or run `rdd export` again.") from error
    return network, ModelInfo.from_json(extra[TRACED_INFO_FILE].decode(), path)


class PyTorchRuntime:
    batch_size = 1
    streams = 1
    _running = Lock()  # one for all runtimes: cuDNN's flags belong to the process

    def __init__(self, network: torch.nn.Module, device: str = "cpu", fp32: bool = False) -> None:
        self._device = check_device(device)
        self._half = self._device.type == "cuda" and not fp32
        self._network = network.to(self._device, memory_format=torch.channels_last)
        self.description = f"PyTorch on {self._device}, {'fp16' if self._half else 'fp32'}"

    def __call__(self, images: np.ndarray, score_thr: float = 0) -> Outputs:
        with self._running:
            return tuple(each.cpu().numpy() for each in self._forward(torch.from_numpy(images).to(self._device)))

    def _forward(self, images: torch.Tensor) -> tuple[torch.Tensor, ...]:
        # Autocast, not `half()`: SimAM's statistics and the box decoder stay in fp32. TF32 would not be fp32.
        with (
            torch.inference_mode(),
            torch.autocast("cuda" if self._half else "cpu", enabled=self._half, cache_enabled=False),
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
            torch.jit.optimized_execution(False),  # which would compile anew for each shape
        ):
            return self._network(images)
