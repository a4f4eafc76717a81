"""The calibration in a model file, with which it runs in 8 bits and starts without PyTorch.

It is stored in the file's header, which older releases ignore. Saving the weights again removes it.
"""

import json
import zlib
from base64 import b64decode, b64encode
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from rdd.errors import UserError
from rdd.int8.weightless_graph import read_tensors
from rdd.io.atomic import atomic_path
from rdd.io.integrity import CHECKSUM_KEY, checksum_of, with_checksum
from rdd.io.model_file import read_metadata

CALIBRATION_KEY = "calibration"
MAX_LOSS = 0.005  # of mAP50
MIN_BOXES = 100  # a check on fewer boxes proves nothing


class QuantParams(NamedTuple):
    """In 8 bits, a tensor's values are `(n - zero_point) * scale[channel]`, for n from 0 to 255."""

    zero_point: int
    scale: np.ndarray
    means: np.ndarray  # of each channel


ParamsByTensor = dict[str, QuantParams]


@dataclass(frozen=True)
class Trial:
    """The model's validation in both precisions."""

    fp32_map50: float
    int8_map50: float
    images: int
    boxes: int

    @property
    def loses_little(self) -> bool:
        return self.fp32_map50 - self.int8_map50 <= MAX_LOSS

    @property
    def proves_int8(self) -> bool:
        return self.loses_little and self.boxes >= MIN_BOXES


@dataclass(frozen=True)
class Calibration:
    """`graph` is the deployed ONNX graph without the weights that the file already holds: see `weightless_graph`."""

    graph: bytes
    params: ParamsByTensor
    trial: Trial


def read_calibration(path: Path) -> Calibration | None:
    """The file's calibration. None if it has none, or if its weights have changed since."""
    metadata = read_metadata(path)
    if CALIBRATION_KEY not in metadata:
        return None
    try:
        fields = json.loads(zlib.decompress(b64decode(metadata[CALIBRATION_KEY])))
        if fields["weights"] != metadata.get(CHECKSUM_KEY):
            return None
        params = {name: QuantParams(zero, *np.array(rows)) for name, (zero, *rows) in fields["grids"].items()}
        return Calibration(b64decode(fields["outline"]), params, Trial(**fields["trial"]))
    except (ValueError, KeyError, TypeError, AttributeError, zlib.error) as error:
        raise UserError(f"{path} has a damaged calibration: get the file again, or run `rdd calibrate`.") from error


def write_calibration(path: Path, calibration: Calibration) -> None:
    """Adds the calibration to a model file. The weights and all other metadata do not change."""
    serialise = partial(safetensors.numpy.save, read_tensors(path))
    params = calibration.params.items()
    fields = {
        "weights": checksum_of(serialise(None)),
        "trial": asdict(calibration.trial),
        "grids": {name: [zero, scale.tolist(), means.tolist()] for name, (zero, scale, means) in params},
        "outline": b64encode(calibration.graph).decode(),
    }
    packed = b64encode(zlib.compress(json.dumps(fields).encode())).decode()
    content = with_checksum(serialise, read_metadata(path) | {CALIBRATION_KEY: packed})
    with atomic_path(path) as partial_file:
        partial_file.write_bytes(content)
