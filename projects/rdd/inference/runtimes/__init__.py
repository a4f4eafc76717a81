"""The libraries that run a deployed network. Each is imported only when it is chosen."""

import os
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from rdd.inference.views import View

# These libraries send usage events unless told otherwise before their first import.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

INPUT_NAME = "images"
OUTPUT_NAMES = ("boxes", "scores")
SURFACE_NAME = "surface"  # a third output, of a network with a surface head
DETECTIONS_NAME = "detections"  # in the place of the first two, in an export with NMS
TRACED_SUFFIXES = (".pt", ".ts", ".torchscript")
TRACED_INFO_FILE = "rdd.json"  # in a traced export

Outputs = tuple[np.ndarray, ...]


class Runtime(Protocol):
    """May be called from several threads at once."""

    description: str
    batch_size: int  # at which it is fastest
    streams: int  # how many calls it works on at a time

    def __call__(self, images: np.ndarray, score_thr: float = 0) -> Outputs:
        """RGB uint8 (batch, height, width, 3) to boxes (batch, 4, N) and scores (batch, classes, N).

        A surface head adds the probabilities of road and of cracked, (batch, 2, rows, columns).
        A box may be left uncomputed if all its scores are under `score_thr`.
        """


@runtime_checkable
class DeviceRuntime(Protocol):
    """A runtime that also does the work before and after its network, so that its device need not wait for the host."""

    def predict(
        self, pixels: Sequence[np.ndarray], views: Sequence[View], score_thr: float, nms_iou: float, multi_label: bool
    ) -> Outputs:
        """From `View.for_device` of views whose letterboxes have one shape, to a Runtime's outputs.

        Boxes under `score_thr`, and those that NMS would drop, may be left out.
        """
