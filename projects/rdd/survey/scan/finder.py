"""The model, as a survey sees it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rdd.detections import Detections


@dataclass(frozen=True)
class DefectFinder:
    """`predict` yields one result for each photo's path or BGR array, in order, and may read ahead.

    `name` is shown in the report, and `version` changes whenever the results would. `full_frames` keeps video from
    being shrunk first. `bundled_options` are what the user asked of the bundled model, and None for any other.
    A detection that scores under `score_thr` is no defect, but shows that an earlier one has not gone.
    `gpu` is the number of the GPU in use, which decodes the video too. `road_only` spares it sky and bonnet.
    """

    predict: Callable[[Iterable[np.ndarray | Path]], Iterable[Detections]]
    classes: tuple[str, ...]
    img_size: int
    name: str
    version: str = ""
    full_frames: bool = False
    bundled_options: dict[str, Any] | None = None
    score_thr: float = 0
    gpu: int | None = None
    road_only: bool = False
