"""The one geometry by which testing and predicting fit a picture to a network's input."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

PAD_VALUE = 114
STRIDE = 32


def resize(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    """Averages when shrinking, since interpolation steps over a crack that is a few pixels thin."""
    if pixels.shape[:2] == (height, width):
        return pixels
    shrinking = width < pixels.shape[1] or height < pixels.shape[0]
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


@dataclass(frozen=True)
class Letterbox:
    """A `width` x `height` picture, scaled to `inner_width` x `inner_height` and centred on grey."""

    width: int
    height: int
    inner_width: int
    inner_height: int
    padding: tuple[int, int, int, int]  # top, bottom, left, right

    @classmethod
    def fit(cls, width: int, height: int, img_size: int, stride: int = STRIDE) -> Self:
        """Scales the long side to `img_size`, up or down, and pads each side to the next multiple of `stride`."""
        ratio = img_size / max(width, height)
        inner_width, inner_height = max(1, round(width * ratio)), max(1, round(height * ratio))
        rows, columns = -inner_height % stride, -inner_width % stride
        padding = (rows // 2, rows - rows // 2, columns // 2, columns - columns // 2)
        return cls(width, height, inner_width, inner_height, padding)

    @property
    def scale(self) -> tuple[float, float]:
        """Input pixels per picture pixel, along x and y."""
        return self.inner_width / self.width, self.inner_height / self.height

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width of the network's input."""
        top, bottom, left, right = self.padding
        return top + self.inner_height + bottom, left + self.inner_width + right

    def apply(self, pixels: np.ndarray) -> np.ndarray:
        """The network's input. `pixels` is the whole picture, which may have been decoded at a reduced size."""
        inner = resize(pixels, self.inner_width, self.inner_height)
        if not any(self.padding):
            return inner
        return cv2.copyMakeBorder(inner, *self.padding, cv2.BORDER_CONSTANT, value=(PAD_VALUE,) * 3)

    def restore(self, boxes: np.ndarray) -> np.ndarray:
        """Maps (N, 4) boxes from the network's input to the picture, and clips them to it."""
        top, _, left, _ = self.padding
        restored = (boxes - np.array([left, top] * 2)) / np.array(self.scale * 2)
        return restored.clip(0, [self.width, self.height] * 2).astype(np.float32)

    def restore_grid(self, grid: np.ndarray) -> np.ndarray:
        """Maps (channels, rows, columns) of cells over the network's input to cells of that size over the picture."""
        if not any(self.padding):
            return grid
        (top, _, left, _), cell = self.padding, self.shape[0] / grid.shape[1]
        inner = np.array([self.inner_width, self.inner_height]) / cell
        counts = np.maximum(inner.round(), 1).astype(int)
        # OpenCV counts from the first cell's centre.
        matrix = np.column_stack([np.diag(inner / counts), np.array([left, top]) / cell + (inner / counts - 1) / 2])
        how = {"flags": cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, "borderMode": cv2.BORDER_REPLICATE}
        return np.stack([cv2.warpAffine(plane, matrix, tuple(counts.tolist()), **how) for plane in grid])
