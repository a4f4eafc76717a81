"""The pictures that a scan keeps. All that is not surely road is blurred before any is written."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from math import ceil
from pathlib import Path

import cv2
import numpy as np

from rdd.io.atomic import atomic_path
from rdd.io.drawing import CRACKED_BGR, CRACKED_OPACITY
from rdd.io.images import write_image
from rdd.surface import Surface, large_patches
from rdd.survey.names import PICTURES
from rdd.survey.records import fingerprint
from rdd.survey.scan.sampling import Sample, shrink
from rdd.survey.scan.surface import cracked_cells
from rdd.survey.scan.tracklet import Tracklet

CROP_SIDE, STREET_SIDE, FRAME_SIDE, WHOLE_FRAME_SIDE = 640, 960, 1280, 1920
STREET_METRES = 10
# With its cracked area, a kilometre's pictures stay under 6 MB.
STREET_BYTES = 56_000
QUALITY, STREET_QUALITIES = 85, (70, 50, 35, 20, 10, 3)
MOST_PENDING = 6  # each may hold a decoded frame
SURELY_ROAD = 0.85
# The blurred area keeps this many cells along the long side: two to a letter of a plate that fills a fifth of it.
BLUR_CELLS, BLUR_SIGMA = 80, 1.2


class PictureWriter(AbstractContextManager["PictureWriter"]):
    """Writes into a journal's `folder`, in a thread. `salt` makes the names of this scan's frames unique."""

    def __init__(self, folder: Path, salt: str, whole_frames: bool, blur: bool) -> None:
        self._folder, self._salt, self._whole_frames, self._blur = folder, salt, whole_frames, blur
        # Just one, because two must not convert the same video frame at once.
        self._thread, self._pending = ThreadPoolExecutor(1), deque[Future[None]]()
        self._latest: tuple[Sample, np.ndarray] | None = None  # defects often share their best picture

    def __exit__(self, *error: object) -> None:
        self._thread.shutdown(cancel_futures=True)

    def wait(self, leaving: int = 0) -> None:
        """Until the pictures are on the disk, but for the last so many."""
        while len(self._pending) > leaving:
            self._pending.popleft().result()

    def write_defect(self, tracklet: Tracklet, sample: Sample) -> None:
        """Its crop and its whole frame, which other defects may share."""
        window: tuple[float, ...] = (0, 0, 1, 1)
        tracklet.picture_box = tracklet.best.box
        if not self._whole_frames:
            window, tracklet.picture_box = window_around(tracklet.best.box, sample.size)
        tracklet.frame = self._name(sample, "frame") + ".jpg"
        self._later(self._save_defect, sample, window, self._folder / tracklet.picture, self._folder / tracklet.frame)

    def write_street(self, sample: Sample) -> tuple[str, str]:
        """Returns the names of the picture and of its cracked area, if it has one."""
        assert sample.surface
        name, cracked = self._name(sample, "street"), (4 * cracked_cells(sample.surface)).round() / 4
        self._later(self._save_street, sample, self._folder / f"{name}.jpg")
        if not cracked.any():
            return f"{name}.jpg", ""
        tint = np.dstack([np.full((*cracked.shape, 3), CRACKED_BGR), 255 * CRACKED_OPACITY * cracked])
        self._later(write_image, self._folder / f"{name}.png", tint.astype(np.uint8))
        return f"{name}.jpg", f"{name}.png"

    def _later(self, write: Callable[..., None], *arguments: object) -> None:
        self._pending.append(self._thread.submit(write, *arguments))
        self.wait(MOST_PENDING)

    def _save_defect(self, sample: Sample, window: tuple[float, ...], picture: Path, frame: Path) -> None:
        if not self._latest or self._latest[0] is not sample:
            self._latest = sample, self._pixels(sample, WHOLE_FRAME_SIDE if self._whole_frames else None)
        whole = self._latest[1]
        write_jpeg(picture, whole if self._whole_frames else crop(whole, window))
        if not frame.exists():
            write_jpeg(frame, shrink(whole, FRAME_SIDE, fast=True))

    def _save_street(self, sample: Sample, path: Path) -> None:
        pixels = self._pixels(sample, STREET_SIDE)
        for quality in STREET_QUALITIES:
            if len(content := _encoded(pixels, quality)) <= STREET_BYTES:
                break
        with atomic_path(path) as partial:
            partial.write_bytes(content)

    def _pixels(self, sample: Sample, long_side: int | None) -> np.ndarray:
        pixels = sample.picture(long_side).pixels
        pixels = shrink(pixels, long_side) if long_side else pixels
        assert sample.surface
        return blurred(pixels, sample.surface) if self._blur else pixels

    def _name(self, sample: Sample, kind: str) -> str:
        return f"{PICTURES}/{kind}-{fingerprint([self._salt, sample.file, round(sample.video_time or 0, 3)])}"


def window_around(box: tuple[float, ...], size: tuple[int, ...]) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The box with a margin, in shares of a picture of that width and height, and the box in shares of that window."""
    edges = np.array(box)
    margin = 0.1 * (edges[2:] - edges[:2]) + 0.025 * max(size) / np.array(size)
    window = np.r_[edges[:2] - margin, edges[2:] + margin].clip(0, 1)
    inside = (edges - np.tile(window[:2], 2)) / np.tile(window[2:] - window[:2], 2)
    return tuple(window.tolist()), tuple(inside.round(4).tolist())


def crop(pixels: np.ndarray, window: tuple[float, ...]) -> np.ndarray:
    x1, y1, x2, y2 = np.array(window) * (pixels.shape[1::-1] * 2)
    return shrink(pixels[int(y1) : ceil(y2), int(x1) : ceil(x2)], CROP_SIDE, fast=True)


def sharp_area(surface: Surface, width: int, height: int) -> np.ndarray:
    """255 for each pixel that is surely road, and a cell away from all that is not."""
    inner = cv2.erode((surface.road > SURELY_ROAD).astype(np.uint8), np.ones((3, 3), np.uint8))
    sure = np.uint8(255) * large_patches(inner)
    return cv2.threshold(cv2.resize(cv2.blur(sure, (3, 3)), (width, height)), 160, 255, cv2.THRESH_BINARY)[1]


def blurred(pixels: np.ndarray, surface: Surface) -> np.ndarray:
    height, width = pixels.shape[:2]
    step = max(1, max(height, width) // (4 * BLUR_CELLS))
    coarse = cv2.GaussianBlur(shrink(pixels[::step, ::step], BLUR_CELLS), (0, 0), BLUR_SIGMA)
    return cv2.copyTo(pixels, sharp_area(surface, width, height), cv2.resize(coarse, (width, height)))


def write_jpeg(path: Path, pixels: np.ndarray) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(_encoded(pixels, QUALITY, optimize=False))


def _encoded(pixels: np.ndarray, quality: int, optimize: bool = True) -> bytes:
    """To `optimize` makes a file a few percent smaller, and takes twice as long."""
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, int(optimize)]
    return cv2.imencode(".jpg", pixels, options)[1].tobytes()
