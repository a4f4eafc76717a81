"""Transforms that read an image, with the package's one image reader."""

import math
import os
from hashlib import sha256
from pathlib import Path

import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS

from rdd.inference.crop import lower_left_window
from rdd.inference.letterbox import Letterbox, resize
from rdd.io.atomic import atomic_path
from rdd.io.images import read_image
from rdd.io.masks import read_mask
from rdd.plugin.transforms.boxes import Sample, clip_to, labelled_boxes, resized_mask, update
from rdd.plugin.transforms.camera import widened, with_mirrored_sides
from rdd.surface import Mask


def training_window(sample: Sample, crop_side: int | None) -> tuple[int, int, int, int]:
    width, height = sample["width"], sample["height"]
    return lower_left_window(width, height, crop_side) if crop_side else (0, 0, width, height)


@TRANSFORMS.register_module()
class LoadRoadImage(BaseTransform):
    """Reads a training image and its boxes. Only a large image is shrunk, since zooming in uses the detail.

    Args:
        crop_side: Images larger than this on both sides are cropped to their lower-left square of that size.
        cache_dir: Keeps shrunk images there as raw pixels, which spares decoding them in every epoch.
        wide_prob: How often an image is widened to a 16:9 frame.
    """

    LARGE = 2  # times `img_size`

    def __init__(
        self, img_size: int, crop_side: int | None = None, cache_dir: str | None = None, wide_prob: float = 0.0
    ) -> None:
        self.img_size, self.crop_side, self.cache_dir, self.wide_prob = img_size, crop_side, cache_dir, wide_prob

    def transform(self, results: Sample) -> Sample:
        width, height = results["width"], results["height"]
        left, top, right, bottom = window = training_window(results, self.crop_side)
        pixels = results.pop("read_ahead") if "read_ahead" in results else self.pixels(results)
        boxes, labels = labelled_boxes(results)
        if window != (0, 0, width, height):
            boxes, labels = clip_to(window, boxes, labels)
        scale = (pixels.shape[1] / (right - left), pixels.shape[0] / (bottom - top))
        results["ori_shape"] = (height, width)
        boxes = (boxes - (left, top) * 2) * (scale * 2)
        mask = self.mask(results, window, pixels.shape[:2]) if "mask_path" in results else None
        if self.wide_prob and np.random.rand() < self.wide_prob:
            pixels, boxes, labels = widened(pixels, boxes, labels)
            mask = None if mask is None else with_mirrored_sides(mask)
        return update(results, pixels, boxes, labels, mask)

    def mask(self, results: Sample, window: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
        if results["mask_path"] is None:
            return np.full(shape, Mask.UNKNOWN, np.uint8)
        width, height = results["width"], results["height"]
        mask = read_mask(results["mask_path"], width, height)
        x1, y1, x2, y2 = (np.array(window) * (mask.shape[::-1] * 2) / ((width, height) * 2)).round().astype(int)
        return resized_mask(mask[y1:y2, x1:x2], *shape[::-1])

    def pixels(self, results: Sample) -> np.ndarray:
        """Reads the image. It uses no random numbers, so any thread may call it."""
        left, top, right, bottom = window = training_window(results, self.crop_side)
        is_large = max(right - left, bottom - top) > self.LARGE * self.img_size
        if is_large and self.cache_dir:
            return self.read_cached(results, window, Path(self.cache_dir))
        return self.read(results, window, shrink=is_large)

    def read(self, results: Sample, window: tuple[int, ...], shrink: bool) -> np.ndarray:
        left, top, right, bottom = window
        ratio = self.img_size / max(right - left, bottom - top) if shrink else 1
        picture = read_image(results["img_path"], math.ceil(max(results["width"], results["height"]) * ratio))
        reduction = picture.pixels.shape[1] / picture.width
        x1, y1, x2, y2 = (round(edge * reduction) for edge in window)
        pixels = picture.pixels[y1:y2, x1:x2]
        return resize(pixels, max(1, round((right - left) * ratio)), max(1, round((bottom - top) * ratio)))

    def read_cached(self, results: Sample, window: tuple[int, ...], folder: Path) -> np.ndarray:
        source = os.path.realpath(results["img_path"])
        stat = os.stat(source)
        identity = repr((source, stat.st_size, stat.st_mtime_ns, window, self.img_size))
        cached = folder / f"{sha256(identity.encode()).hexdigest()[:32]}.npy"
        if cached.is_file():
            return np.load(cached)
        pixels = self.read(results, window, shrink=True)
        with atomic_path(cached) as partial, partial.open("wb") as file:
            np.save(file, pixels)
        return pixels


@TRANSFORMS.register_module()
class ImageSource(BaseTransform):
    """Starts a test pipeline from a path, an array or a sample.

    It has no arguments and does no reading, because `inference_detector` swaps the first transform's type for arrays.
    """

    def transform(self, results: Sample | str | Path | np.ndarray) -> Sample:
        if isinstance(results, dict):
            return results
        return {"img": results, "img_path": None} if isinstance(results, np.ndarray) else {"img_path": str(results)}


@TRANSFORMS.register_module()
class LoadLetterboxed(BaseTransform):
    """Reads and fits a test image exactly as `rdd predict` does. Its boxes stay in the original's pixels."""

    def __init__(self, img_size: int) -> None:
        self.img_size = img_size

    def transform(self, results: Sample) -> Sample:
        if "img" in results:
            pixels = results["img"]
            height, width = pixels.shape[:2]
        else:
            picture = read_image(results["img_path"], self.img_size)
            pixels, width, height = picture.pixels, picture.width, picture.height
        letterbox = Letterbox.fit(width, height, self.img_size)
        padding = np.array(letterbox.padding, np.float32)
        results.update(ori_shape=(height, width), scale_factor=letterbox.scale, pad_param=padding)
        return update(results, letterbox.apply(pixels), *labelled_boxes(results))


@TRANSFORMS.register_module()
class LoadLabels(BaseTransform):
    """Takes LoadLetterboxed's place where something else reads the image."""

    def transform(self, results: Sample) -> Sample:
        results["ori_shape"] = (results["height"], results["width"])
        return update(results, np.zeros((1, 1, 3), np.uint8), *labelled_boxes(results))
