"""What a network is shown of a picture, and the way back for the boxes that it finds."""

from dataclasses import dataclass

import cv2
import numpy as np

from rdd.inference.letterbox import Letterbox, resize
from rdd.io.images import Picture, resampled

Window = tuple[int, int, int, int]  # x1, y1, x2, y2 in pixels of the full upright picture

# Scale, and whether the view is mirrored.
PLAIN = ((1.0, False),)
TEST_TIME_AUGMENTATION = ((1.0, False), (0.83, True), (0.67, False))
MOST_INTERPOLATED = 1.3  # shrinking by less, interpolation gives nearly what averaging does
LARGEST_UPLOAD = 2  # times the input size


@dataclass(frozen=True)
class View:
    """A window of the picture, letterboxed to `img_size` and perhaps mirrored left to right."""

    window: Window
    img_size: int
    mirrored: bool = False

    @property
    def letterbox(self) -> Letterbox:
        x1, y1, x2, y2 = self.window
        return Letterbox.fit(x2 - x1, y2 - y1, self.img_size)

    def cut(self, picture: Picture) -> np.ndarray:
        """The window's pixels."""
        rows, columns = picture.pixels.shape[:2]
        reduction = (columns / picture.width, rows / picture.height) * 2
        x1, y1, x2, y2 = (round(side * factor) for side, factor in zip(self.window, reduction, strict=True))
        return picture.pixels[y1:y2, x1:x2]

    def apply(self, picture: Picture) -> np.ndarray:
        """The network's input, in RGB."""
        pixels = cv2.cvtColor(self.letterbox.apply(self.cut(picture)), cv2.COLOR_BGR2RGB)
        return cv2.flip(pixels, 1) if self.mirrored else pixels

    def for_device(self, picture: Picture) -> np.ndarray:
        """BGR pixels from which a GPU makes the input. Very many would take longer to upload than to shrink here."""
        pixels, letterbox = self.cut(picture), self.letterbox
        is_large = max(pixels.shape) > LARGEST_UPLOAD * self.img_size
        return resize(pixels, letterbox.inner_width, letterbox.inner_height) if is_large else pixels

    def restore(self, boxes: np.ndarray) -> np.ndarray:
        """Maps (N, 4) boxes from the network's input to the picture, clipped to the window."""
        letterbox = self.letterbox
        if self.mirrored:
            boxes = boxes[:, [2, 1, 0, 3]] * [-1, 1, -1, 1] + [letterbox.shape[1], 0] * 2
        return letterbox.restore(boxes) + np.array(self.window[:2] * 2, dtype=np.float32)

    def restore_grid(self, grid: np.ndarray, width: int, height: int) -> np.ndarray:
        """Maps (channels, rows, columns) from the network's input to the whole picture, with 0 outside the window."""
        grid = self.letterbox.restore_grid(grid[..., ::-1].copy() if self.mirrored else grid)
        x1, y1, x2, y2 = self.window
        if (x2 - x1, y2 - y1) == (width, height):
            return grid
        margins = np.array([[0, 0], [y1, height - y2], [x1, width - x2]]) * grid.shape[1] / (y2 - y1)
        return np.pad(grid, margins.round().astype(int))


class ResampledView(View):
    """For a very large picture, where averaging it in one step would take half as long as the network."""

    def cut(self, picture: Picture) -> np.ndarray:
        pixels, width, height = super().cut(picture), self.letterbox.inner_width, self.letterbox.inner_height
        times = 1 if pixels.shape[1] < MOST_INTERPOLATED * width else 2  # averaging to exactly a half is very fast
        return resampled(pixels, times * width, times * height)


@dataclass(frozen=True)
class FramedView(View):
    """For a network that was exported, or trained by another tool, with its own way of fitting a picture."""

    shape: tuple[int, int] | None = None  # the only height and width that it takes
    stretched: bool = False
    interpolated: bool = False  # even when shrinking, as Ultralytics does

    @property
    def letterbox(self) -> Letterbox:
        if self.shape is None:
            return super().letterbox
        (x1, y1, x2, y2), (rows, columns) = self.window, self.shape
        sizes, room = np.array([x2 - x1, y2 - y1]), np.array([columns, rows]) * min(1, self.img_size / max(self.shape))
        width, height = (
            np.maximum(room if self.stretched else sizes * (room / sizes).min(), 1).round().astype(int).tolist()
        )
        top, left = (rows - height) // 2, (columns - width) // 2
        return Letterbox(x2 - x1, y2 - y1, width, height, (top, rows - height - top, left, columns - width - left))

    def cut(self, picture: Picture) -> np.ndarray:
        pixels, letterbox = super().cut(picture), self.letterbox
        return cv2.resize(pixels, (letterbox.inner_width, letterbox.inner_height)) if self.interpolated else pixels
