"""The pictures that a scan keeps. All that is not surely road is blurred before any is written."""

from dataclasses import dataclass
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
SURELY_ROAD = 0.85
# What is left of the rest, in cells along the long side. A plate that fills a fifth of the width has two to a letter.
BLUR_CELLS, BLUR_SIGMA = 80, 1.2


@dataclass(frozen=True)
class PictureWriter:
    """Writes into a journal's `folder`. `salt` makes the names of this search's frames its own, in any survey."""

    folder: Path
    salt: str
    whole_frames: bool
    blur: bool

    def write_defect(self, tracklet: Tracklet, sample: Sample) -> None:
        """Its crop and its whole frame, which other defects may share."""
        pixels = self._pixels(sample, WHOLE_FRAME_SIDE if self.whole_frames else None)
        tracklet.picture_box = tracklet.best.box
        if not self.whole_frames:
            pixels, tracklet.picture_box = crop_around(pixels, tracklet.best.box)
        write_jpeg(self.folder / tracklet.picture, pixels)
        tracklet.frame = self._name(sample, "frame") + ".jpg"
        if not (self.folder / tracklet.frame).exists():
            write_jpeg(self.folder / tracklet.frame, self._pixels(sample, FRAME_SIDE))

    def write_street(self, sample: Sample) -> tuple[str, str]:
        """The names of the picture and of its cracked area, if it has one."""
        name, pixels = self._name(sample, "street"), self._pixels(sample, STREET_SIDE)
        for quality in STREET_QUALITIES:
            if len(content := _encoded(pixels, quality)) <= STREET_BYTES:
                break
        with atomic_path(self.folder / f"{name}.jpg") as partial:
            partial.write_bytes(content)
        assert sample.surface
        if not (cracked := (4 * cracked_cells(sample.surface)).round() / 4).any():
            return f"{name}.jpg", ""
        tint = np.dstack([np.full((*cracked.shape, 3), CRACKED_BGR), 255 * CRACKED_OPACITY * cracked])
        write_image(self.folder / f"{name}.png", tint.astype(np.uint8))
        return f"{name}.jpg", f"{name}.png"

    def _pixels(self, sample: Sample, long_side: int | None) -> np.ndarray:
        pixels = sample.picture(long_side).pixels
        pixels = shrink(pixels, long_side) if long_side else pixels
        assert sample.surface
        return blurred(pixels, sample.surface) if self.blur else pixels

    def _name(self, sample: Sample, kind: str) -> str:
        return f"{PICTURES}/{kind}-{fingerprint([self.salt, sample.file, round(sample.video_time or 0, 3)])}"


def crop_around(pixels: np.ndarray, box: tuple[float, ...]) -> tuple[np.ndarray, tuple[float, ...]]:
    """Also the box in shares of the crop."""
    size = np.array(pixels.shape[1::-1] * 2)
    edges = np.array(box) * size
    margin = 0.1 * (edges[2:] - edges[:2]) + 0.025 * size.max() + 1
    x1, y1, x2, y2 = np.r_[edges[:2] - margin, edges[2:] + margin].clip(0, size).round().astype(int).tolist()
    inside = (edges - [x1, y1] * 2) / ([x2 - x1, y2 - y1] * 2)
    return shrink(pixels[y1:y2, x1:x2], CROP_SIDE), tuple(inside.round(4).tolist())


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
        partial.write_bytes(_encoded(pixels, QUALITY))


def _encoded(pixels: np.ndarray, quality: int) -> bytes:
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1].tobytes()
