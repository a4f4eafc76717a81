"""Noticing that a model's file is damaged. An interrupted copy often has its full size, with zeros for the rest."""

import hashlib
import json
import math
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rdd.errors import UserError

CHECKSUM_KEY = "sha256"  # in a model file's metadata; of the bytes after the header
_LENGTH_BYTES = 8  # a safetensors file starts with the length of its header
_DISK_BLOCK = bytes(4096)
_NOT_ZERO = re.compile(rb"[^\0]|\Z")
# We do not parse an export, so only a run of zeros longer than any dead filter counts as damage.
_EXPORT_GAP = bytes(65536)


def with_checksum(serialise: Callable[[dict[str, str]], bytes], metadata: dict[str, str]) -> bytes:
    """A model file's content. `serialise` makes it from the metadata."""
    return serialise(metadata | {CHECKSUM_KEY: checksum_of(serialise(metadata))})


def checksum_of(content: bytes) -> str:
    return hashlib.sha256(_header_and_data(content)[1]).hexdigest()


def require_intact_weights(path: Path) -> None:
    """Raises UserError if a `.safetensors` file is damaged. Without a checksum, it is searched for zeroed parts."""
    tensors, data = _header_and_data(path.read_bytes())
    if checksum := tensors.pop("__metadata__", {}).get(CHECKSUM_KEY):
        if checksum != hashlib.sha256(data).hexdigest():
            raise _damaged(path, "its weights do not match their checksum")
        return
    for name, tensor in tensors.items():
        if _is_zeroed(name, tensor["shape"], bytes(data[slice(*tensor["data_offsets"])])):
            raise _damaged(path, f"{name} has a block of zeros that training cannot produce")


def require_intact_export(path: Path) -> None:
    """Raises UserError if an export's weights are damaged.

    Exports have no checksum, so that users may optimise them.
    """
    if _EXPORT_GAP in path.read_bytes():
        raise _damaged(path, "a part of it is all zeros")


def require_intact_archive(path: Path) -> None:
    """Raises UserError if a checkpoint or traced network is damaged. PyTorch's old non-zip files are not checked."""
    if zipfile.is_zipfile(path) and not is_whole(path):
        raise _damaged(path, "its content does not match its checksums")


def is_whole(path: Path) -> bool:
    """Whether a zip archive matches its checksums, which `torch.load` does not check."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError, RuntimeError):
        return False


def _header_and_data(content: bytes) -> tuple[dict[str, Any], memoryview]:
    end = _LENGTH_BYTES + int.from_bytes(content[:_LENGTH_BYTES], "little")
    return json.loads(content[_LENGTH_BYTES:end]), memoryview(content)[end:]


def _is_zeroed(name: str, shape: list[int], content: bytes) -> bool:
    if name.endswith("running_var"):
        return bool(content) and not content.strip(b"\0")
    if len(shape) < 2 or not content:
        return False
    filter_bytes, value_bytes = len(content) // shape[0], len(content) // math.prod(shape)
    end = 0
    while (start := content.find(_DISK_BLOCK, end)) >= 0:
        end = next(_NOT_ZERO.finditer(content, start)).start()
        # Weight decay and pruning can zero whole filters, but never all of them, and never a part of one.
        first, last = start + -start % value_bytes, end - end % value_bytes
        if first % filter_bytes or last % filter_bytes or last - first == len(content):
            return True
    return False


def _damaged(path: Path, cause: str) -> UserError:
    return UserError(f"{path} is damaged ({cause}), perhaps by an interrupted copy: get it again.")
