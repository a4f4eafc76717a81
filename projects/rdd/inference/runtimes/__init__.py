"""The libraries that run a deployed network. Each is imported only when it is chosen."""

import os
from typing import Protocol

import numpy as np

# These libraries send usage events unless told otherwise before their first import.
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

INPUT_NAME = "images"
OUTPUT_NAMES = ("boxes", "scores")
TRACED_INFO_FILE = "rdd.json"  # in a traced export


class Runtime(Protocol):
    """May be called from several threads at once."""

    description: str
    batch_size: int  # at which it is fastest
    streams: int  # how many calls it works on at a time

    def __call__(self, images: np.ndarray, score_thr: float = 0) -> tuple[np.ndarray, np.ndarray]:
        """RGB uint8 (batch, height, width, 3) to boxes (batch, 4, N) and scores (batch, classes, N).

        A box may be left uncomputed if all its scores are under `score_thr`.
        """
