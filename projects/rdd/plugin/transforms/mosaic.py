"""Mosaic, zoom, shift, mixup and paste-in: everything that lays images out on the training canvas."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from mmcv.transforms import BaseTransform
from mmengine.registry import TRANSFORMS

from rdd.detections import box_area, box_intersection
from rdd.inference.letterbox import PAD_VALUE
from rdd.io.images import resampled
from rdd.plugin.transforms.boxes import MASK, Sample, clip_to, current_boxes, resized_mask, update
from rdd.surface import Mask

POOL_SIZE = 128
MIXUP_BETA = 32  # blends stay close to half and half
PASTE_TRIES = 10
PASTE_MAX_COVER = 0.1


class Scene(NamedTuple):
    pixels: np.ndarray
    boxes: np.ndarray
    labels: np.ndarray
    mask: np.ndarray | None = None

    @property
    def damage(self) -> np.ndarray:
        """The boxes, without the regions that are not labelled."""
        return self.boxes[self.labels >= 0]


def draw_scene(scene: Scene, canvas: Scene, scale: float, left: float, top: float) -> Scene:
    """Paints the scene and its mask, scaled, with its corner at (left, top), and returns its boxes on the canvas.

    Only the visible part is resampled, where upstream resizes the whole image and then the whole mosaic.
    """
    size = len(canvas.pixels)
    height, width = scene.pixels.shape[:2]
    x1, x2 = max(0, math.ceil(-left / scale)), min(width, math.floor((size - left) / scale))
    y1, y2 = max(0, math.ceil(-top / scale)), min(height, math.floor((size - top) / scale))
    u1, v1, u2, v2 = window = tuple(round(edge) for edge in np.array([x1, y1, x2, y2]) * scale + (left, top) * 2)
    if u2 <= u1 or v2 <= v1:
        return Scene(canvas.pixels, scene.boxes[:0], scene.labels[:0])
    canvas.pixels[v1:v2, u1:u2] = resampled(scene.pixels[y1:y2, x1:x2], u2 - u1, v2 - v1)
    if canvas.mask is not None and scene.mask is not None:
        canvas.mask[v1:v2, u1:u2] = resized_mask(scene.mask[y1:y2, x1:x2], u2 - u1, v2 - v1)
    boxes = (scene.boxes - (x1, y1) * 2) * (((u2 - u1) / (x2 - x1), (v2 - v1) / (y2 - y1)) * 2) + (u1, v1) * 2
    return Scene(canvas.pixels, *clip_to(window, boxes, scene.labels))


def joined(canvas: Scene, scenes: Sequence[Scene]) -> Scene:
    boxes = np.concatenate([scene.boxes for scene in scenes])
    return canvas._replace(boxes=boxes, labels=np.concatenate([scene.labels for scene in scenes]))


def blended(first: Scene, second: Scene, share: float) -> Scene:
    """Blends two scenes. Where their masks differ, the result's mask is unknown."""
    pixels = cv2.addWeighted(first.pixels, share, second.pixels, 1 - share, 0)
    mask = None if first.mask is None else np.where(first.mask == second.mask, first.mask, np.uint8(Mask.UNKNOWN))
    return joined(first._replace(pixels=pixels, mask=mask), [first, second])


@TRANSFORMS.register_module()
class RoadMosaic(BaseTransform):
    """Gives a square training image: four images around a point, or one, zoomed and shifted.

    The other images come from those read last, so a sample costs one decoding.

    Args:
        prob: How often a sample is a mosaic.
        scale: The zoom is drawn from 1 - scale to 1 + scale.
        translate: The largest shift, as a share of the size.
        mixup_prob: How often a mosaic is blended with a second one.
        paste_prob: How often a labelled patch from another image is pasted on free road.
        tries: Tries this many layouts, and takes the one that shows the most damage. It speeds up short runs.
        plain_epochs: The last epochs show single images only; at most a third of the run.
        warm_sizes: (until, ratio) pairs: up to that share of the run, the size is that ratio of `img_size`.
    """

    def __init__(
        self,
        img_size: int,
        prob: float = 1.0,
        scale: float = 0.5,
        translate: float = 0.1,
        mixup_prob: float = 0.0,
        paste_prob: float = 0.0,
        tries: int = 1,
        plain_epochs: int = 10,
        warm_sizes: Sequence[tuple[float, float]] = (),
    ) -> None:
        self.img_size, self.prob, self.scale, self.translate = img_size, prob, scale, translate
        self.mixup_prob, self.paste_prob, self.tries = mixup_prob, paste_prob, tries
        self.plain_epochs, self.warm_sizes = plain_epochs, warm_sizes
        self.pool: deque[Scene] = deque(maxlen=POOL_SIZE)
        self.epoch = 0

    def transform(self, results: Sample) -> Sample:
        epoch, max_epochs = results.get("epoch", 0), results.get("max_epochs") or 0
        if epoch != self.epoch:
            # A resumed run starts with an empty pool too.
            self.pool.clear()
            self.epoch = epoch
        scene = Scene(results["img"], *current_boxes(results), results.get(MASK))
        self.pool.append(scene)
        size = self.size_at(epoch / max_epochs) if max_epochs else self.img_size
        is_plain = max_epochs > 0 and epoch >= max_epochs - min(self.plain_epochs, max_epochs // 3)
        if is_plain or np.random.rand() >= self.prob:
            scene = self.lay_out([scene], size)
        else:
            scene = self.lay_out([scene, *self.recall(3)], size)
            if np.random.rand() < self.mixup_prob:
                scene = blended(scene, self.lay_out(self.recall(4), size), np.random.beta(MIXUP_BETA, MIXUP_BETA))
        if not is_plain and np.random.rand() < self.paste_prob:
            scene = self.paste_in(scene)
        return update(results, *scene)

    def size_at(self, progress: float) -> int:
        ratio = next((ratio for until, ratio in self.warm_sizes if progress < until), 1)
        return max(64, round(self.img_size * ratio / 32) * 32) if ratio != 1 else self.img_size

    def recall(self, count: int) -> list[Scene]:
        return [self.pool[index] for index in np.random.randint(len(self.pool), size=count)]

    def lay_out(self, scenes: list[Scene], size: int) -> Scene:
        mask = None if scenes[0].mask is None else np.full((size, size), Mask.REST, np.uint8)
        canvas = scenes[0]._replace(pixels=np.full((size, size, 3), PAD_VALUE, np.uint8), mask=mask)
        # On a smaller canvas, partly shrink the images and partly crop them: shrinking alone would fade the cracks.
        long_side = math.sqrt(size * self.img_size) * np.random.uniform(1 - self.scale, 1 + self.scale)
        scales = [long_side / max(scene.pixels.shape[:2]) for scene in scenes]

        def damage_in_view(corners: list[np.ndarray]) -> float:
            placed = zip(scenes, scales, corners, strict=True)
            boxes = np.concatenate([scene.damage * scale + np.tile(corner, 2) for scene, scale, corner in placed])
            return (box_area(boxes.clip(0, size)) / box_area(boxes)).sum()

        layouts = [self.draw_corners(scenes, scales, size, long_side) for _ in range(self.tries if scenes[1:] else 1)]
        corners = max(layouts, key=damage_in_view) if layouts[1:] else layouts[0]
        placed = zip(scenes, scales, corners, strict=True)
        return joined(canvas, [draw_scene(scene, canvas, scale, *corner) for scene, scale, corner in placed])

    def draw_corners(self, scenes: list[Scene], scales: list[float], size: int, long_side: float) -> list[np.ndarray]:
        """Where each image's top-left corner goes."""
        point = size * (0.5 + np.random.uniform(-self.translate, self.translate, 2))
        # For each image, the spot in it that lies on the point.
        spots = np.array([[0.5, 0.5]])
        if scenes[1:]:
            point += long_side * np.random.uniform(-0.5, 0.5, 2)
            spots = np.random.permutation(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]))
        placed = zip(scenes, scales, spots, strict=True)
        return [point - spot * scene.pixels.shape[1::-1] * scale for scene, scale, spot in placed]

    def paste_in(self, scene: Scene) -> Scene:
        donors = [donor for donor in self.pool if len(donor.damage)]
        if not donors:
            return scene
        donor = donors[np.random.randint(len(donors))]
        row = np.random.choice(np.flatnonzero(donor.labels >= 0))
        corner, far = np.floor(donor.boxes[row, :2]).astype(int), np.ceil(donor.boxes[row, 2:]).astype(int)
        cut = np.s_[corner[1] : far[1], corner[0] : far[0]]
        mask = None if donor.mask is None else donor.mask[cut]
        patch = Scene(donor.pixels[cut], donor.boxes[[row]] - np.tile(corner, 2), donor.labels[[row]], mask)
        size = len(scene.pixels)
        scale = size / max(donor.pixels.shape[:2])
        extent = (far - corner) * scale
        for _ in range(PASTE_TRIES):
            place = np.random.rand(2) * (size - extent)
            covered = box_intersection(np.r_[place, place + extent][None], scene.damage)[0]
            if (covered <= PASTE_MAX_COVER * box_area(scene.damage)).all():
                return joined(scene, [scene, draw_scene(patch, scene, scale, *place)])
        return scene
