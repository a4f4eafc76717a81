"""Writing a file or a folder so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rdd.errors import UserError


@contextmanager
def atomic_path(target: str | Path) -> Iterator[Path]:
    """Yields a path to write to; it replaces `target` once the block has succeeded and the bytes are on disk."""
    target = Path(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = _beside(target)
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        if error.errno and str(error.filename or partial) == str(partial):  # name the target, not the temporary file
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise
    finally:
        partial.unlink(missing_ok=True)


def _beside(target: Path) -> Path:
    """A hidden temporary name beside `target`, short enough for any file system."""
    return target.with_name(f".{target.name[:40]}.{os.getpid()}-{secrets.token_hex(4)}.partial")


def write_text(target: str | Path, text: str) -> None:
    with atomic_path(target) as partial:
        partial.write_text(text, encoding="utf-8")


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """Yields a hidden folder to fill; it becomes `target` once the block has succeeded."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UserError(f"{target} already exists, and nothing is overwritten: move it away or choose another path.")
    target = target.resolve()
    partial = _beside(target)
    partial.mkdir(parents=True)
    try:
        yield partial
        if target.exists():
            # An empty folder is filled, not replaced: it may be the shell's working folder.
            for child in partial.iterdir():
                child.rename(target / child.name)
        else:
            partial.rename(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
