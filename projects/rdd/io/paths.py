"""Paths for results that mirror the folders of their sources."""

import os
import re
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path, PurePath


def below_common_folder(files: Sequence[PurePath]) -> list[Path]:
    """Each file's path below the deepest common folder. If they are on several Windows drives, each is a folder."""
    absolute = [
        file if file.is_absolute() and ".." not in file.parts else Path(os.path.abspath(file)) for file in files
    ]
    names = [(re.sub(r"\W+", "_", file.drive).strip("_"), *file.parts[1:]) for file in absolute]
    levels = zip(*(parts[:-1] for parts in names), strict=False)
    shared = sum(takewhile(bool, (len(set(map(os.path.normcase, level))) == 1 for level in levels)))
    return [Path(*parts[shared:]) for parts in names]
