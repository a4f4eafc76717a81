"""Laying results out as their sources are."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath


def below_common_folder(files: Sequence[PurePath]) -> list[Path]:
    """Each file's path from the deepest folder that holds them all. On several Windows drives, each is a folder."""
    absolute = [
        file if file.is_absolute() and ".." not in file.parts else Path(os.path.abspath(file)) for file in files
    ]
    names = [(re.sub(r"\W+", "_", file.drive).strip("_"), *file.parts[1:]) for file in absolute]
    shared = len(os.path.commonprefix([[os.path.normcase(part) for part in parts[:-1]] for parts in names]))
    return [Path(*parts[shared:]) for parts in names]
