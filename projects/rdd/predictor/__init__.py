"""The public way to run a model."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from statistics import fmean
from typing import Literal, Self

from rdd import zoo
from rdd.choices import Large
from rdd.detections import DEFAULT_SCORE_THR, Detections
from rdd.errors import UserError, check_choices, check_ranges
from rdd.inference import stream
from rdd.inference.crop import is_large
from rdd.inference.detector import Detector, Fusion, Network, Settings
from rdd.inference.fusion import MAX_BOXES
from rdd.inference.letterbox import STRIDE
from rdd.inference.sources import PendingPicture, Source
from rdd.inference.stream import OnUnreadable, Result
from rdd.io.model_file import DEFAULT_NMS_IOU, MAX_IMG_SIZE
from rdd.predictor import presets
from rdd.predictor.networks import Precision, RuntimeName, find_model, load_runtime

__all__ = ["Predictor"]

Preset = Literal["orddc2024"]


class Predictor:
    """Finds damage in photos, videos, arrays and PIL images. The options are those of `rdd predict`.

    Args:
        model: A model file, an export, a work folder or a zoo name; several make an ensemble. Default: the bundled one.
        score_thr: Default: the model's tuned threshold, or the mean of an ensemble's.
        img_size: The long side of the networks' input. Default: each model's own.
        multi_label: Lets a box count for several classes, as is usual for mAP.
        max_boxes: The most boxes that a picture, or a tile of it, can have.
        imports: Modules that register a model's components from outside this package.
    """

    def __init__(
        self,
        model: str | PathLike[str] | Sequence[str | PathLike[str]] | None = None,
        *,
        score_thr: float | None = None,
        nms_iou: float | None = None,
        img_size: int | None = None,
        batch_size: int | None = None,
        device: str | None = None,
        runtime: RuntimeName = "auto",
        precision: Precision = "auto",
        tta: bool = False,
        fusion: Fusion = "nms",
        large: Large | None = None,
        tile_size: int | None = None,
        preset: Preset | None = None,
        multi_label: bool = False,
        max_boxes: int = MAX_BOXES,
        imports: Sequence[str] = (),
    ) -> None:
        check_choices(runtime=(runtime, RuntimeName), precision=(precision, Precision), fusion=(fusion, Fusion))
        check_choices(large=(large, Large), preset=(preset, Preset))
        check_ranges(score_thr=(score_thr, 0, 1), nms_iou=(nms_iou, 0, 1), img_size=(img_size, STRIDE, MAX_IMG_SIZE))
        check_ranges(batch_size=(batch_size, 1, 1024), tile_size=(tile_size, 2 * STRIDE, 8 * MAX_IMG_SIZE))
        check_ranges(max_boxes=(max_boxes, 1, 100_000))
        if tile_size and large != "tile":
            raise UserError("--tile-size has no effect without tiles: add --large tile.")

        given = [model] if isinstance(model, str | PathLike) else model or ()
        models: list[str | Path] = [fspath(each) for each in given]
        models = presets.orddc2024_models(models) if preset else models or [zoo.DEFAULT_MODEL]
        paths = [find_model(each) for each in models]
        runtimes, infos = zip(*(load_runtime(path, runtime, device, precision, imports) for path in paths), strict=True)
        networks = [
            Network(str(name), each, info.classes, img_size or info.img_size, info.needs_nms or nms_iou is not None)
            for name, each, info in zip(models, runtimes, infos, strict=True)
        ]
        for network in networks:
            if (shape := getattr(network.runtime, "shape", None)) and network.img_size > max(shape):
                raise UserError(f"{network.name} takes only {shape[0]} x {shape[1]} pixels: leave out --img-size.")
        own_iou = next((info.nms_iou for info in infos if info.needs_nms), DEFAULT_NMS_IOU)
        self.classes: tuple[str, ...] = networks[0].classes
        self.img_size: int = networks[0].img_size
        self.has_surface: bool = any(info.has_surface for info in infos)
        self.runtime: str = " and ".join(dict.fromkeys(each.description for each in runtimes))

        def detector(
            networks: list[Network], default_thr: float, gpu_batch: int | None, default_large: Large
        ) -> Detector:
            fastest_batch = networks[0].runtime.batch_size
            settings = Settings(
                score_thr=default_thr if score_thr is None else score_thr,
                nms_iou=own_iou if nms_iou is None else nms_iou,
                multi_label=multi_label,
                max_boxes=max_boxes,
                tta=tta or preset is not None,
                fusion=fusion,
                large=large or default_large,
                tile_size=tile_size or 2 * self.img_size,
                batch_size=batch_size or (gpu_batch if gpu_batch and fastest_batch > 1 else fastest_batch),
            )
            return Detector(networks, settings)

        self._frames: Detector | None
        if preset:
            self._normal = detector(networks, presets.NORMAL_SCORE_THR, presets.NORMAL_BATCH_SIZE, "resize")
            self._large = detector(networks[:1], presets.LARGE_SCORE_THR, presets.LARGE_BATCH_SIZE, "crop")
            self._frames = None
        else:
            tuned = fmean(DEFAULT_SCORE_THR if info.score_thr is None else info.score_thr for info in infos)
            self._normal = self._large = detector(networks, tuned, None, "auto")
            # A video shows each damage nearer in a later frame, so tiles would buy little for their cost.
            self._frames = detector(networks, tuned, None, "resize")
        self.score_thr: float = self._normal.settings.score_thr

    def with_score_thr(self, score_thr: float) -> Self:
        """A predictor with another threshold, which shares this one's loaded networks."""
        check_ranges(score_thr=(score_thr, 0, 1))
        other = copy(self)
        detectors = {
            each: Detector(each.networks, replace(each.settings, score_thr=score_thr))
            for each in {self._normal, self._large, self._frames}
            if each
        }
        other._normal, other._large, other.score_thr = detectors[self._normal], detectors[self._large], score_thr
        other._frames = self._frames and detectors[self._frames]
        return other

    def predict(self, sources: Source | Iterable[Source], on_unreadable: OnUnreadable = None) -> Iterator[Detections]:
        """Lazily yields the detections of each photo, video frame, PIL image and uint8 BGR array, in order.

        A file that cannot be read raises a UserError. If `on_unreadable` is given, it gets the error instead.
        """
        return (result.detections for result in self.results(sources, on_unreadable))

    def results(
        self, sources: Source | Iterable[Source], on_unreadable: OnUnreadable = None, preview_side: int | None = None
    ) -> Iterator[Result]:
        """Like `predict`; with `preview_side`, each result has the picture too, shrunk to that long side."""
        return stream.predict(sources, self._normal, on_unreadable, preview_side, self._detector)

    def _detector(self, item: PendingPicture, width: int, height: int) -> Detector:
        if item.time is not None and self._frames:
            return self._frames
        return self._large if is_large(width, height) else self._normal
