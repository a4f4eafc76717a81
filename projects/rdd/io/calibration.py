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
from rdd.io.atomic import atomic_path
from rdd.io.integrity import CHECKSUM_KEY, checksum_of, require_intact_weights, with_checksum
from rdd.io.model_file import read_metadata

CALIBRATION_KEY = "calibration"
MAX_LOSS = 0.005  # of mAP50
MIN_BOXES = 100  # a check on fewer boxes proves nothing


class Grid(NamedTuple):
    """In 8 bits, a tensor's values are `(n - zero) * steps[channel]`, for n from 0 to 255."""

    zero: int
    steps: np.ndarray
    means: np.ndarray  # of each channel


Grids = dict[str, Grid]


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
    """`outline` is the deployed ONNX graph without the weights that the file already holds: see `outline_of`."""

    outline: bytes
    grids: Grids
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
        grids = {name: Grid(zero, *np.array(rows)) for name, (zero, *rows) in fields["grids"].items()}
        return Calibration(b64decode(fields["outline"]), grids, Trial(**fields["trial"]))
    except (ValueError, KeyError, TypeError, AttributeError, zlib.error) as error:
        raise UserError(f"{path} has a damaged calibration: get the file again, or run `rdd calibrate`.") from error


def write_calibration(path: Path, calibration: Calibration) -> None:
    """Adds the calibration to a model file. The weights and all other metadata do not change."""
    serialise = partial(safetensors.numpy.save, read_tensors(path))
    grids = calibration.grids.items()
    fields = {
        "weights": checksum_of(serialise(None)),
        "trial": asdict(calibration.trial),
        "grids": {name: [zero, steps.tolist(), means.tolist()] for name, (zero, steps, means) in grids},
        "outline": b64encode(calibration.outline).decode(),
    }
    packed = b64encode(zlib.compress(json.dumps(fields).encode())).decode()
    content = with_checksum(serialise, read_metadata(path) | {CALIBRATION_KEY: packed})
    with atomic_path(path) as partial_file:
        partial_file.write_bytes(content)


def outline_of(network: bytes, path: Path) -> bytes:
    """The ONNX network of a model file, without the weights that the file already holds.

    Folding multiplies each filter of a convolution by a factor. Each such tensor is replaced by its factors and the
    name of the stored tensor.
    """
    import onnx

    model = onnx.load_from_string(network)
    stored = {name: tensor.astype(np.float32) for name, tensor in read_tensors(path).items() if tensor.ndim == 4}
    for tensor in model.graph.initializer:
        folded = onnx.numpy_helper.to_array(tensor)
        for name in (name for name, filters in stored.items() if filters.shape == folded.shape):
            product, norm = ((stored[name] * each).sum((1, 2, 3), float) for each in (folded, stored[name]))
            factors = (product / np.where(norm, norm, 1)).astype(np.float32).reshape(-1, 1, 1, 1)
            if np.allclose(stored[name] * factors, folded, rtol=1e-6, atol=1e-20):
                tensor.CopyFrom(onnx.numpy_helper.from_array(factors, tensor.name))
                tensor.doc_string = name
                break
    return model.SerializeToString()


def network_of(outline: bytes, stored: dict[str, np.ndarray]) -> bytes:
    """The reverse of `outline_of`."""
    import onnx

    model = onnx.load_from_string(outline)
    for tensor in model.graph.initializer:
        if tensor.doc_string:
            folded = stored[tensor.doc_string] * onnx.numpy_helper.to_array(tensor)
            tensor.CopyFrom(onnx.numpy_helper.from_array(folded, tensor.name))
    return model.SerializeToString()


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    require_intact_weights(path)
    return safetensors.numpy.load_file(path)
