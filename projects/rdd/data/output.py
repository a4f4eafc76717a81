"""Making a folder that appears whole or not at all, and never replaces anything."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rdd.errors import UserError


@contextmanager
def new_folder(target: Path) -> Iterator[Path]:
    """Yields a hidden folder to fill; it becomes `target` once the block has succeeded."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise UserError(f"{target} already exists, and nothing is overwritten: move it away or choose another path.")
    target = target.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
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
