"""Keeps what is slow to make from a model's weights or a dataset's images, so that only the first run pays for it."""

import hashlib
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from rdd.console import console
from rdd.io.atomic import atomic_path

MAX_BYTES = 2 * 1024**3
SUFFIX = ".compiled"
CHECKSUM_BYTES = 4


def cache_folder() -> Path:
    return Path(os.environ.get("RDD_CACHE_DIR") or user_cache_path("rdd-yolo") / "compiled")


def digest_files(*paths: Path) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def cached(key: tuple[object, ...], make: Callable[[], bytes]) -> bytes:
    """What `make` gives or gave for this key, which must name all that the result depends on."""
    path = cache_folder() / (hashlib.sha256(repr(key).encode()).hexdigest() + SUFFIX)
    with suppress(OSError), path.open("rb") as file:
        checksum, content = file.read(CHECKSUM_BYTES), file.read()
        if checksum == _checksum(content):  # a runtime may crash on a damaged network, or worse, run it
            with suppress(OSError):
                os.utime(path)
            return content
    content = make()
    try:
        with atomic_path(path) as partial, partial.open("wb") as output:
            output.writelines([_checksum(content), content])
    except OSError as error:
        console.print(f"The cache cannot be written ({error}): set RDD_CACHE_DIR to a folder that can be written.")
    with suppress(OSError):  # another run may be doing the same
        _drop_least_recent(path.parent)
    return content


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(CHECKSUM_BYTES)


def _drop_least_recent(folder: Path) -> None:
    total = 0
    for entry in sorted(folder.glob("?" * 64 + SUFFIX), key=lambda entry: -entry.stat().st_mtime):
        total += entry.stat().st_size
        if total > MAX_BYTES:
            entry.unlink()
