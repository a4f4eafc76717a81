import cv2
import numpy as np
import pytest

from prediction_helpers import PaintFinder
from rdd.inference.detector import Detector, Network, Settings
from rdd.inference.stream import predict
from rdd.scoring.surface import Overlap, SurfaceMetrics
from rdd.surface import Surface


class PaintedRoad(PaintFinder):
    """Road is what is not grey, and cracked what is blue."""

    def __call__(self, images, score_thr=0):
        planes = np.stack([images[..., 2] != 114, images[..., 2] > 200], 1).astype(np.float32)
        cells = planes.reshape(len(images), 2, images.shape[1] // 8, 8, -1, 8).mean((3, 5))
        return *super().__call__(images), cells


def found_in(pixels, **settings):
    detector = Detector([Network("paint", PaintedRoad(), ("red", "green"), 256)], Settings(0.5, **settings))
    (result,) = predict(pixels, detector)
    return result.detections.surface.mask(*pixels.shape[1::-1])


@pytest.mark.parametrize("settings", [{}, {"tta": True}, {"large": "tile", "tile_size": 200}])
@pytest.mark.parametrize("size", [(512, 512), (640, 270), (333, 500)])
def test_the_mask_lies_on_the_pictures_pixels(size, settings):
    width, height = size
    wanted = np.zeros((height, width), np.uint8)
    wanted[height // 3 :], wanted[height // 2 :, width // 8 : width // 2] = 1, 2
    mask = found_in(np.array([[114] * 3, [40] * 3, [250, 40, 40]], np.uint8)[wanted], **settings)
    edges = cv2.morphologyEx(wanted, cv2.MORPH_GRADIENT, np.ones((15, 15))) > 0
    assert (mask == wanted)[8:-8, 8:-8][~edges[8:-8, 8:-8]].all()


def test_what_a_crop_leaves_out_is_no_road():
    mask = found_in(np.full((2000, 4000, 3), 40, np.uint8), large="crop")
    assert mask[220:, :1780].all() and not mask[:, 1870:].any() and not mask[:130].any()


def test_the_shares_are_of_the_picture_and_of_the_road():
    surface = Surface(np.array([[0.1, 0.9], [0.6, 0.8]]), np.array([[0.9, 0.9], [0.1, 0.4]]))
    assert (surface.road_share, surface.cracked_share) == (0.75, 1 / 3)
    assert surface.mask(2, 2).tolist() == [[0, 2], [1, 1]]
    assert Surface(np.zeros((2, 2)), np.ones((2, 2))).cracked_share == 0


def test_only_known_pixels_are_scored():
    labelled = np.array([0, 0, 1, 1, 2, 2, 3, 255])
    scored = SurfaceMetrics.of([Overlap.of(np.array([0, 2, 0, 2, 2, 2, 2, 2]), labelled)])
    assert scored == SurfaceMetrics(1, 4 / 6, 2 / 3, 3 / 4, 2 / 4, None)
