"""Files, folders, globs, videos and arrays, as one stream of pictures."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Lock

import numpy as np
from PIL import Image, ImageOps

from rdd.errors import UserError
from rdd.io.images import IMAGE_SUFFIXES, Needed, Picture, bgr_pixels, find_files, read_image
from rdd.io.video import TIME_MARK, VIDEO_SUFFIXES, Frame, UnreadableVideo, read_frames

Source = str | os.PathLike[str] | np.ndarray | Image.Image

SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES


class FoundFiles(list[Path]):
    """What `find_sources` gave. As a source, it needs no second look at the disk."""


@dataclass(frozen=True)
class PendingPicture:
    """A picture that has not been read yet. `time` is that of a video's frame, in seconds."""

    path: Path | None
    read: Callable[[Needed], Picture]
    time: float | None = None

    @property
    def name(self) -> str:
        return f"{self.path or ''}{'' if self.time is None else f'{TIME_MARK}{self.time:.3f}'}"


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


def find_sources(source: str | os.PathLike[str]) -> list[Path]:
    """The files that a path, a folder or a glob stands for."""
    path = Path(source).expanduser()
    if os.path.exists(path) and not path.is_dir():
        return [path]
    files = []
    for match in expand_wildcards(path):
        if match.is_dir():
            files += find_files(match, SUFFIXES)
        elif match.suffix.lower() in SUFFIXES:
            files.append(match)
    if not files:
        cause = "holds no photo or video" if os.path.exists(path) else "does not exist, and matches no photo or video"
        raise UserError(f"{source} {cause}: name files or folders with {' '.join(sorted(SUFFIXES))}.")
    return list(dict.fromkeys(files))


def expand_wildcards(pattern: Path) -> list[Path]:
    if os.path.exists(pattern):
        return [pattern]
    # The part that exists is taken literally, so that `roads [2024]/*.jpg` works.
    folder = next((parent for parent in pattern.parents if os.path.isdir(parent)), Path())
    return [
        folder / name for name in sorted(glob.glob(str(pattern.relative_to(folder)), root_dir=folder, recursive=True))
    ]


def pending_pictures(sources: Source | Iterable[Source]) -> Iterator[PendingPicture | UnreadableVideo]:
    """Lazily, in order. A video that cannot be read to its end gives the error after the frames that could."""
    one = isinstance(sources, str | os.PathLike | Image.Image) or (isinstance(sources, np.ndarray) and sources.ndim < 4)
    for source in [sources] if one else sources:  # type: ignore[union-attr]
        if isinstance(source, str | os.PathLike):
            for path in [Path(source)] if isinstance(sources, FoundFiles) else find_sources(source):
                yield from _frames(path) if is_video(path) else [PendingPicture(path, partial(read_image, path))]
        else:
            yield _from_array(
                bgr_pixels(ImageOps.exif_transpose(source)) if isinstance(source, Image.Image) else source
            )


def _from_array(array: object) -> PendingPicture:
    if not (isinstance(array, np.ndarray) and array.dtype == np.uint8 and array.shape[2:] == (3,) and array.size):
        found = f"{array.dtype} array of shape {array.shape}" if isinstance(array, np.ndarray) else type(array).__name__
        raise UserError(
            f"A {found} is not a picture: pass a path, a PIL image, or uint8 BGR pixels of shape (height, width, 3)."
        )
    # A copy, since we read ahead and a camera loop may fill the same buffer again.
    picture = Picture(array.copy(), array.shape[1], array.shape[0])
    return PendingPicture(None, lambda needed: picture)


def _frames(path: Path) -> Iterator[PendingPicture | UnreadableVideo]:
    converting = Lock()
    first: Picture | None = None

    def read(frame: Frame, needed: Needed) -> Picture:
        assert first is not None
        with converting:
            return frame.picture(needed(first.width, first.height))

    try:
        for frame in read_frames(path):
            first = first or frame.picture()
            yield PendingPicture(path, partial(read, frame), frame.time)
    except UnreadableVideo as error:
        yield error
