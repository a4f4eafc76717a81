"""Finds damage in pictures with one or more networks, over whatever views the settings ask for."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, NamedTuple, cast

import numpy as np

from rdd.choices import Large
from rdd.classes import class_key
from rdd.detections import Detections, box_area
from rdd.errors import UserError
from rdd.inference.crop import lower_left_window
from rdd.inference.decoding import candidates
from rdd.inference.fusion import KEEP_ALL_IOU, MAX_BOXES, concatenate, nms, scores_of, weighted_box_fusion
from rdd.inference.letterbox import resize
from rdd.inference.pipeline import batched
from rdd.inference.runtimes import DeviceRuntime, Outputs, Runtime
from rdd.inference.tiles import detail_side, join_tiles, new_details, road_window, tile_windows
from rdd.inference.views import PLAIN, TEST_TIME_AUGMENTATION, ResampledView, View, Window
from rdd.io.images import Picture
from rdd.surface import Surface

Fusion = Literal["nms", "wbf"]

# Weighted fusion averages scores, so boxes under the threshold must be included.
VOTING_SCORE = 0.05


@dataclass(frozen=True)
class Network:
    name: str
    runtime: Runtime
    classes: tuple[str, ...]
    img_size: int
    needs_nms: bool = True  # within one view; several views always see a damage several times


@dataclass(frozen=True)
class Settings:
    score_thr: float
    nms_iou: float = 0.7
    multi_label: bool = False
    tta: bool = False
    fusion: Fusion = "nms"
    large: Large = "resize"
    tile_size: int = 1280
    batch_size: int = 1
    max_boxes: int = MAX_BOXES  # for each window


class NetworkInput(NamedTuple):
    """One input for one of a detector's networks."""

    network: int
    view: View
    pixels: np.ndarray


@dataclass(frozen=True, eq=False)
class PreparedPicture:
    """The inputs for a picture's main window. The `picture` is kept only if tiles will be cut from it."""

    width: int
    height: int
    inputs: list[NetworkInput]
    picture: Picture | None


class Opinion(NamedTuple):
    """What one network found in one view: boxes in the picture's pixels, and a surface over the network's input."""

    view: View
    detections: Detections
    surface: np.ndarray | None


class Detector:
    """`prepare` turns a picture into the networks' inputs, and `detect` turns those into boxes, in any thread."""

    def __init__(self, networks: Sequence[Network], settings: Settings) -> None:
        self.networks, self.settings, self.classes = networks, settings, networks[0].classes
        self._labels = [_labels_by_name(network, networks[0]) for network in networks]
        self._on_device = [isinstance(network.runtime, DeviceRuntime) for network in networks]
        self._augmentations = TEST_TIME_AUGMENTATION if settings.tta else PLAIN
        self._votes = settings.fusion == "wbf" and len(networks) * len(self._augmentations) > 1
        self._lowest_score = min(settings.score_thr, VOTING_SCORE) if self._votes else settings.score_thr

    def main_window(self, width: int, height: int) -> Window:
        return lower_left_window(width, height) if self.settings.large == "crop" else (0, 0, width, height)

    def tile_side(self, width: int, height: int) -> int | None:
        """In the picture's pixels. None if the picture gets no tiles."""
        if self.settings.large == "auto":
            return detail_side(width, height, self.networks[0].img_size)
        is_tiled = self.settings.large == "tile" and max(width, height) > self.settings.tile_size
        return self.settings.tile_size if is_tiled else None

    def long_side(self, width: int, height: int) -> int:
        """The size to which a picture may be reduced without any view having to enlarge it."""
        if any(getattr(network.runtime, "needs_all_pixels", False) for network in self.networks):
            return max(width, height)
        x1, y1, x2, y2 = self.main_window(width, height)
        side = self.tile_side(width, height) or max(x2 - x1, y2 - y1)
        return math.ceil(max(network.img_size for network in self.networks) * max(width, height) / side)

    def prepare(self, picture: Picture) -> PreparedPicture:
        size = picture.width, picture.height
        inputs = self._inputs(picture, self.main_window(*size))
        return PreparedPicture(*size, inputs, picture if self.tile_side(*size) else None)

    def detect(self, pictures: Sequence[PreparedPicture]) -> list[Detections]:
        """Looks at the main windows first, because they show where the road is, and so which tiles are needed."""
        main = self._opinions([each.inputs for each in pictures])
        surfaces = [_mean_surface(own, each.width, each.height) for each, own in zip(pictures, main, strict=True)]
        tiles = self._opinions(list(map(self._tile_inputs, pictures, surfaces)))
        return [
            replace(self._merge(whole, tiled), surface=surface)
            for whole, tiled, surface in zip(main, tiles, surfaces, strict=True)
        ]

    def _inputs(self, picture: Picture, window: Window, zoom: float = 1) -> list[NetworkInput]:
        inputs, rendered = [], {}
        is_huge = self.settings.large == "auto" and self.tile_side(picture.width, picture.height)
        for index, network in enumerate(self.networks):
            for scale, mirrored in self._augmentations:
                view_of = getattr(network.runtime, "view", ResampledView if is_huge else View)
                view = view_of(window, round(network.img_size * zoom * scale), mirrored)
                render = View.for_device if self._on_device[index] else View.apply
                if (view, render) not in rendered:
                    rendered[view, render] = render(view, picture)
                inputs.append(NetworkInput(index, view, rendered[view, render]))
        return inputs

    def _tile_inputs(self, prepared: PreparedPicture, surface: Surface | None) -> list[NetworkInput]:
        picture, side = prepared.picture, self.tile_side(prepared.width, prepared.height)
        if picture is None or side is None:
            return []
        has_fixed_shape = any(getattr(network.runtime, "shape", None) for network in self.networks)
        if self.settings.large == "auto" and surface and not has_fixed_shape:
            x1, y1, x2, y2 = window = road_window(surface, picture.width, picture.height, side)
            return self._inputs(picture, window, max(x2 - x1, y2 - y1) / side)
        windows = tile_windows(picture.width, picture.height, side)
        return [each for window in windows for each in self._inputs(picture, window)]

    def _opinions(self, pictures: Sequence[list[NetworkInput]]) -> list[list[Opinion]]:
        """Only inputs of one shape share a batch: padding them to a common one would make each depend on the others."""
        inputs = [each for picture in pictures for each in picture]
        alike = defaultdict(list)
        for index, each in enumerate(inputs):
            alike[each.network, each.view.letterbox.shape].append(index)
        found = {}
        for indices in alike.values():
            for batch in batched(indices, self.settings.batch_size):
                outputs = self._run([inputs[index] for index in batch])
                for index, boxes, scores, *surface in zip(batch, *outputs, strict=True):
                    detections = self._decode(inputs[index], boxes, scores)
                    found[index] = Opinion(inputs[index].view, detections, surface[0] if surface else None)
        in_order = (found[index] for index in range(len(inputs)))
        return [list(islice(in_order, len(picture))) for picture in pictures]

    def _run(self, batch: list[NetworkInput]) -> Outputs:
        first, images = batch[0], [each.pixels for each in batch]
        runtime = self.networks[first.network].runtime
        if not self._on_device[first.network]:
            return runtime(np.stack(images) if len(images) > 1 else images[0][None], self._lowest_score)
        settings = (self._lowest_score, self._nms_iou(first), self.settings.multi_label)
        return cast(DeviceRuntime, runtime).predict(images, [each.view for each in batch], *settings)

    def _nms_iou(self, source: NetworkInput) -> float:
        return self.settings.nms_iou if self.networks[source.network].needs_nms else KEEP_ALL_IOU

    def _decode(self, source: NetworkInput, boxes: np.ndarray, scores: np.ndarray) -> Detections:
        settings = self.settings
        if np.isnan(scores.max()):  # no threshold passes a NaN, so the road would seem undamaged
            name = self.networks[source.network].name
            raise UserError(f"{name} gives scores that are not numbers: try --precision fp32, or train it again.")
        found = nms(
            candidates(boxes, scores, self.classes, self._lowest_score, settings.multi_label),
            self._nms_iou(source),
            max(settings.max_boxes, MAX_BOXES),  # a low limit waits for the merge, which drops some and counts votes
        )
        found = replace(
            found, boxes=source.view.restore(found.boxes), labels=self._labels[source.network][found.labels]
        )
        return found[box_area(found.boxes) > 0]  # the others lay in the padding

    def _merge(self, main: list[Opinion], tiled: list[Opinion]) -> Detections:
        whole = self._fuse([each.detections for each in main])
        if not tiled:
            return whole
        by_window = defaultdict(list)
        for each in tiled:
            by_window[each.view.window].append(each.detections)
        joined = join_tiles(list(map(self._fuse, by_window.values())), list(by_window))
        if self.settings.large == "auto":
            details = new_details(joined, whole, max(main[0].view.window))
            joined = details[scores_of(details) >= self.settings.score_thr]
        return nms(concatenate([whole, joined]), self.settings.nms_iou, self.settings.max_boxes * (1 + len(by_window)))

    def _fuse(self, opinions: list[Detections]) -> Detections:
        limit = self.settings.max_boxes
        if self._votes:
            fused = weighted_box_fusion(opinions)
            return fused[scores_of(fused) >= self.settings.score_thr][:limit]
        return opinions[0][:limit] if len(opinions) == 1 else nms(concatenate(opinions), self.settings.nms_iou, limit)


def _mean_surface(opinions: list[Opinion], width: int, height: int) -> Surface | None:
    """Over the views of the main window. A tile shows too little to tell what is road."""
    grids = [each.view.restore_grid(each.surface, width, height) for each in opinions if each.surface is not None]
    if not grids:
        return None
    rows, columns = grids[0].shape[1:]
    planes = (sum(resize(grid[plane], columns, rows) for grid in grids) / len(grids) for plane in (0, 1))
    return Surface(*map(np.asarray, planes))


def _labels_by_name(network: Network, first: Network) -> np.ndarray:
    """For each class of a network, its index among the classes of the first."""
    if network.classes == first.classes:
        return np.arange(len(first.classes))
    own, wanted = ([class_key(name) for name in each.classes] for each in (network, first))
    if sorted(own) != sorted(set(wanted)):
        raise UserError(
            f"{network.name} finds {', '.join(network.classes)}, but {first.name} finds {', '.join(first.classes)}: "
            "an ensemble needs the same classes, in any order; run these models one by one."
        )
    return np.array([wanted.index(key) for key in own])
