"""The model, as a survey sees it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import tee
from pathlib import Path
from typing import Any, Self

import numpy as np

from rdd.detections import Detections
from rdd.io.video_decoders import Device


@dataclass(frozen=True)
class DefectFinder:
    """`predict` yields one result for each photo's path or BGR array, in order, and may read ahead.

    `name` is shown in the report, and `version` changes whenever the results would. `full_frames` keeps video from
    being shrunk first. `bundled_options` are what the user asked of the bundled model, and None for any other.
    A detection that scores under `score_thr` is no defect, but shows that an earlier one has not gone.
    `decoders` are the hardware decoders to try. With `road_only`, sky and bonnet are cut off video frames.
    `predict_surface` is like `predict`, and gives the road's surface. If `predict`'s own results have that, it is
    used only where no boxes are wanted.
    """

    predict: Callable[[Iterable[np.ndarray | Path]], Iterable[Detections]]
    predict_surface: Callable[[Iterable[np.ndarray | Path]], Iterable[Detections]]
    classes: tuple[str, ...]
    img_size: int
    name: str
    version: str = ""
    full_frames: bool = False
    bundled_options: dict[str, Any] | None = None
    score_thr: float = 0
    decoders: tuple[Device, ...] = ()
    road_only: bool = False
    has_surface: bool = False

    def predict_all(self, sources: Iterable[np.ndarray | Path]) -> Iterable[Detections]:
        """Boxes and surface."""
        if self.has_surface:
            return self.predict(sources)
        own, helpers = tee(sources)
        both = zip(self.predict(own), self.predict_surface(helpers), strict=True)
        return (replace(found, surface=helper.surface) for found, helper in both)

    def without_boxes(self) -> Self:
        def predict(sources: Iterable[np.ndarray | Path]) -> Iterable[Detections]:
            return (found[np.zeros(len(found), bool)] for found in self.predict_surface(sources))

        return replace(self, predict=predict, has_surface=True)
