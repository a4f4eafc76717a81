"""The dataset class, its sampler and its transforms. Importing this package registers them."""

import rdd.compat  # noqa: F401
from rdd.datasets.camera import CameraFaults, WidenFrame
from rdd.datasets.colour import JitterColour
from rdd.datasets.dataset import RDD2022Dataset
from rdd.datasets.loader import PackChannelsLast
from rdd.datasets.loading import ImageSource, LoadLetterboxed, LoadRoadImage
from rdd.datasets.mosaic import RoadMosaic
from rdd.datasets.sampler import EpochSampler
from rdd.datasets.warp import MirrorImage, ShearAndPerspective

__all__ = [
    "CameraFaults",
    "EpochSampler",
    "ImageSource",
    "JitterColour",
    "LoadLetterboxed",
    "LoadRoadImage",
    "MirrorImage",
    "PackChannelsLast",
    "RDD2022Dataset",
    "RoadMosaic",
    "ShearAndPerspective",
    "WidenFrame",
]
