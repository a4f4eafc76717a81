"""A run's folder: choosing it, holding it, and finding its checkpoints."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout
from mmengine.dist import is_main_process

from rdd.console import console
from rdd.errors import UserError
from rdd.io.integrity import is_whole
from rdd.plugin.compat.checkpoints import Checkpoint, checkpoint_info, read_checkpoint

ROOT = Path("work_dirs")
LATEST = "auto"  # given instead of a checkpoint's name
# `epoch_3.pth` ends the third epoch; `epoch_3_plus_160.pth` was saved 160 images into the fourth.
CHECKPOINT = re.compile(r"epoch_(\d+)(?:_plus_(\d+))?\.pth")


def checkpoint_name(epoch: int, images: int = 0) -> str:
    return f"epoch_{epoch}_plus_{images}.pth" if images else f"epoch_{epoch}.pth"


def checkpoints(folder: Path) -> list[Path]:
    """Oldest first."""
    matches = [match for path in folder.glob("*.pth") if (match := CHECKPOINT.fullmatch(path.name))]
    return [folder / match[0] for match in sorted(matches, key=lambda match: (int(match[1]), int(match[2] or 0)))]


def weights_in(folder: Path) -> list[Path]:
    return [*folder.glob("*.pth"), *folder.glob("*.safetensors")]


def default_folder(name: str, resume: bool) -> Path:
    """`work_dirs/NAME`, then `NAME-2` and so on: the first without weights or, to resume, the last with some."""
    numbered = (ROOT / (name if number == 1 else f"{name}-{number}") for number in count(1))
    if not resume:
        return next(folder for folder in numbered if not weights_in(folder))
    pattern = re.compile(re.escape(name) + r"(?:-(\d+))?")
    runs = {
        int(match[1] or 1): path
        for path in ROOT.glob("*")
        if (match := pattern.fullmatch(path.name)) and weights_in(path)
    }
    return runs[max(runs)] if runs else ROOT / name


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Locks the folder against other runs. The lock is released when the process ends, even after a crash."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise UserError(f"Another run is using {folder}: wait for it, or choose another --work-dir.") from None
    with lock:
        for leftover in folder.glob(".*.partial"):
            leftover.unlink()
        yield


def read_resumable(path: Path) -> Checkpoint:
    checkpoint = read_checkpoint(path)
    if "optimizer" not in checkpoint or checkpoint_info(checkpoint, path) is None:
        raise UserError(f"{path} holds no training state: resume from an epoch_N.pth, or pass it as --pretrained.")
    return checkpoint


def latest_checkpoint(folder: Path) -> Path | None:
    for path in reversed(checkpoints(folder)):
        if is_whole(path):
            return path
        if is_main_process():
            console.print(f"Skipping {path}, which is damaged.")
    return None


def set_aside(path: Path) -> None:
    """Renames weights that a run would otherwise replace."""
    names = (path.with_name(f"earlier_{number}_{path.name}") for number in count(1))
    console.print(f"Kept {path} as {path.rename(next(name for name in names if not name.exists())).name}.")
