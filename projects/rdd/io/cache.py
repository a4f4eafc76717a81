"""A disk cache for what is slow to make from a model's weights or a dataset's images."""

import hashlib
import os
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from rdd.console import console
from rdd.io.atomic import atomic_path

MAX_BYTES = 2 * 1024**3
SUFFIX = ".compiled"
CHECKSUM_BYTES = 4

Key = tuple[object, ...]  # must name all that the content depends on


def cache_folder() -> Path:
    return Path(os.environ.get("RDD_CACHE_DIR") or user_cache_path("rdd-yolo") / "compiled")


def digest_files(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def stamp_files(paths: Sequence[str]) -> tuple[str, float]:
    """A digest that changes with any of the files, without reading them, and the time of the latest change."""
    states = np.array([_state(path) for path in paths], np.int64).reshape(-1, 3)
    digest = hashlib.sha256(os.fsencode("\0".join(paths)) + states.tobytes())
    return digest.hexdigest(), states[:, 2].max(initial=0) / 1e9


def _state(path: str) -> tuple[int, int, int]:
    """A file's size, write time and status-change time. A program can fake the write time, but not the last."""
    try:
        status = os.stat(path)
    except OSError:
        return -1, 0, 0
    changed = max(status.st_mtime_ns, status.st_ctime_ns) if os.name == "nt" else status.st_ctime_ns
    return status.st_size, status.st_mtime_ns % 2**63, changed


def cached(key: Key, make: Callable[[], bytes]) -> bytes:
    """The cached content for this key. If there is none, `make` is called and its result is cached."""
    if (content := recall(key)) is None:
        keep(key, content := make())
    return content


def recall(key: Key) -> bytes | None:
    path = _path_of(key)
    with suppress(OSError), path.open("rb") as file:
        checksum, content = file.read(CHECKSUM_BYTES), file.read()
        if checksum == _checksum(content):  # a runtime may crash on a damaged network, or give wrong results
            with suppress(OSError):
                os.utime(path)
            return content
    return None


def keep(key: Key, content: bytes) -> None:
    try:
        with atomic_path(_path_of(key)) as partial, partial.open("wb") as output:
            output.writelines([_checksum(content), content])
    except OSError as error:
        console.print(f"The cache cannot be written ({error}): set RDD_CACHE_DIR to a folder that can be written.")
    with suppress(OSError):  # another run may be doing the same
        _drop_least_recent(cache_folder())


def _path_of(key: Key) -> Path:
    return cache_folder() / (hashlib.sha256(repr(key).encode()).hexdigest() + SUFFIX)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(CHECKSUM_BYTES)


def _drop_least_recent(folder: Path) -> None:
    total = 0
    for entry in sorted(folder.glob("?" * 64 + SUFFIX), key=lambda entry: -entry.stat().st_mtime):
        total += entry.stat().st_size
        if total > MAX_BYTES:
            entry.unlink()
