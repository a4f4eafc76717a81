"""Reads the files and commands that a page of the manual tells its reader to save and run."""

import re
import shlex
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


def read(page: str) -> str:
    return (REPOSITORY / page).read_text(encoding="utf-8")


def save_files(page: str, folder: Path) -> None:
    """A file is a block of Python under a line with its name."""
    for name, code in re.findall(r"^`(\S+\.py)`\n```python\n(.*?)```", read(page), re.DOTALL | re.MULTILINE):
        (folder / name).write_text(code, encoding="utf-8")


def commands(page: str) -> list[list[str]]:
    """Each line of the shell blocks, as words. Windows' backslashes become slashes."""
    blocks = re.findall(r"```(?:bash|bat)\n(.*?)```", read(page), re.DOTALL)
    return [shlex.split(line.replace("\\", "/"), comments=True) for block in blocks for line in block.splitlines()]
