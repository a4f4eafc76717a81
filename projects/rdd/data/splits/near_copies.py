"""Finding images that look alike, as neighbouring frames of a video do."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from pathlib import Path

import numpy as np
from rich.progress import track

from rdd.console import console
from rdd.io.cache import cached, digest_files, stamp_files
from rdd.io.images import UnreadableImage, read_image
from rdd.machine import usable_cores

THUMBNAIL_SIDE = 32
FREQUENCIES = 12  # along each axis; finer detail does not survive a small move of the camera
MIN_CORRELATION = 0.85
MIN_CONTRAST = 100  # a flat picture resembles nothing
# A car at a red light films thousands of copies. A few links for each image keep them in one group.
MAX_LINKS = 16
# Signatures are integer vectors of about this length, so every processor computes their products exactly.
_LENGTH = 1024
_BLOCK_VALUES = 1 << 24
_CHUNK = 64
_VERSION = 1  # of the method, for the cache
# Sky above and road below is the same in any road photo, so the finer frequencies weigh more.
_WEIGHTS = np.hypot(*np.mgrid[1:FREQUENCIES, 1:FREQUENCIES]) ** 1.5


def signature(pixels: np.ndarray) -> np.ndarray:
    """A picture's coarse pattern, whatever its size, brightness and contrast."""
    import cv2

    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    thumbnail = cv2.resize(grey, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
    # Drop the first row and column: they hold patterns that span the whole picture, such as black bars.
    pattern = (cv2.dct(thumbnail.astype(np.float32))[1:FREQUENCIES, 1:FREQUENCIES] * _WEIGHTS).ravel()
    contrast = np.linalg.norm(pattern)
    return (pattern * (_LENGTH / contrast if contrast > MIN_CONTRAST else 0)).round().astype(np.float32)


def link(signatures: Sequence[np.ndarray]) -> np.ndarray:
    """(N, 2) indexes, of an image and of a near copy of it. Each image is listed with up to MAX_LINKS copies."""
    table, links = np.array(signatures), [np.empty((0, 2), np.int32)]
    step = max(1, _BLOCK_VALUES // max(len(table), 1))
    for start in range(0, len(table), step):
        alike = table[start : start + step] @ table.T > MIN_CORRELATION * _LENGTH**2
        for index, row in enumerate(alike, start):
            row[index] = False
            copies = np.flatnonzero(row)
            if len(copies) > MAX_LINKS:
                copies = copies[np.linspace(0, len(copies) - 1, MAX_LINKS).round().astype(int)]
            if len(copies):
                links.append(np.column_stack([np.full(len(copies), index), copies]))
    return np.concatenate(links, dtype=np.int32)


def find_near_copies(paths: Sequence[Path]) -> np.ndarray:
    """Like `link`, for image files. The result is cached until one of them changes."""
    stamp, _ = stamp_files(list(map(os.path.abspath, paths)))
    content = cached(("near copies", _VERSION, stamp), lambda: link(_read_signatures(paths)).tobytes())
    return np.frombuffer(content, np.int32).reshape(-1, 2)


def copies_of(originals: Sequence[Path], candidates: Sequence[Path]) -> set[Path]:
    """The candidates that equal an original or look like one. The result is cached until a file changes."""
    if not originals or not candidates:
        return set()

    def search() -> bytes:
        table = np.array(_read_signatures(originals))
        sizes = {path.stat().st_size for path in candidates} & {path.stat().st_size for path in originals}
        digests = {digest_files(path) for path in originals if path.stat().st_size in sizes}  # for flat pictures
        return bytes(
            bool((table @ signature).max() > MIN_CORRELATION * _LENGTH**2)
            or (path.stat().st_size in sizes and digest_files(path) in digests)
            for path, signature in zip(candidates, _read_signatures(candidates), strict=True)
        )

    stamps = [stamp_files(list(map(os.path.abspath, paths)))[0] for paths in (originals, candidates)]
    return set(compress(candidates, cached(("copies", _VERSION, *stamps), search)))


def _read_signatures(paths: Sequence[Path]) -> list[np.ndarray]:
    chunks = [paths[start : start + _CHUNK] for start in range(0, len(paths), _CHUNK)]
    pool = ThreadPoolExecutor(usable_cores())
    try:
        results, hidden = pool.map(lambda chunk: list(map(_read_signature, chunk)), chunks), not console.is_terminal
        progress = track(results, "Finding near copies", len(chunks), console=console, transient=True, disable=hidden)
        return [each for chunk in progress for each in chunk]
    finally:
        pool.shutdown(cancel_futures=True)


def _read_signature(path: Path) -> np.ndarray:
    try:
        return signature(read_image(path, 2 * THUMBNAIL_SIDE).pixels)
    except UnreadableImage:
        return np.zeros(_WEIGHTS.size, np.float32)  # the error is reported where the image is used
