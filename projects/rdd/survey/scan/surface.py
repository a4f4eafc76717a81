"""What one picture says of the road ahead: whether it can be judged, and how much of it is cracked."""

import cv2
import numpy as np

from rdd.detections import Detections
from rdd.surface import THRESHOLD, Surface
from rdd.survey.records import Visibility

# A row of cells shows road if this share of it does.
ROW_SHARE = 0.1
# The road ahead is a wedge, about a lane wide: its width at the far and the near end, in picture widths.
FAR_WIDTH, NEAR_WIDTH = 0.2, 1.05
# It is moved to where the road leads, by at most this many picture widths.
MOST_ASIDE = 0.2
# A cell counts as cracked in proportion between these probabilities. Sound road stays under the first.
CRACKED_RANGE = (0.1, 0.9)
# In a good view, at least this share of the wedge is free road, and that covers at least this share of the picture.
LEAST_FREE, LEAST_AHEAD = 0.55, 0.04
DARKEST_GREY = 25
WHITE, MOST_WHITE = 245, 0.4
# How much steeper the strongest edges are than after a blur. A sharp picture has 2 to 3.
LEAST_SHARPNESS = 1.6
# In picture heights: room for a hill ahead and for the car's nodding, and the most that is ever cut off.
SKY_MARGIN, BONNET_MARGIN, MOST_SKY, MOST_BONNET = 0.08, 0.03, 0.45, 1 / 3
# The share of a box, with a margin of one cell, that must be road. A deep or flooded pothole itself may not be.
LEAST_ON_ROAD = 0.2


def road_rows(surface: Surface) -> tuple[float, float]:
    """Where the longest run of rows with road begins and ends, in picture heights."""
    is_road = (surface.road > THRESHOLD).mean(axis=1) >= ROW_SHARE
    runs = np.flatnonzero(np.diff(np.r_[0, is_road, 0])).reshape(-1, 2).tolist()
    top, bottom = max(runs, key=lambda run: run[1] - run[0], default=(0, 0))
    return top / len(is_road), bottom / len(is_road)


def read_surface(surface: Surface, grey: np.ndarray, aside: float = 0) -> tuple[float, Visibility]:
    """The cracked percentage of the road ahead, which is 0 without a good view. It leads `aside` of the middle."""
    wedge = _wedge(surface, min(max(aside, -MOST_ASIDE), MOST_ASIDE))
    ahead = wedge & (surface.road > THRESHOLD)
    has_road = ahead.mean() >= LEAST_AHEAD
    small = cv2.pyrDown(grey)
    spots = cv2.resize(small, ahead.shape[::-1], interpolation=cv2.INTER_NEAREST)
    light = spots[ahead] if has_road else spots[len(spots) // 2 :]
    if np.median(light) < DARKEST_GREY:
        return 0, Visibility.DARK
    if (light > WHITE).mean() > MOST_WHITE:
        return 0, Visibility.BLINDED
    if _edge_strength(small) < LEAST_SHARPNESS * _edge_strength(cv2.GaussianBlur(np.float32(small), (0, 0), 2)):
        return 0, Visibility.BLURRED
    if not has_road or ahead.sum() < LEAST_FREE * wedge.sum():
        return 0, Visibility.BLOCKED
    return round(100 * float(cracked_cells(surface)[ahead].mean()), 1), Visibility.GOOD


def cracked_cells(surface: Surface) -> np.ndarray:
    """From 0 to 1."""
    low, high = CRACKED_RANGE
    return ((surface.cracked - low) / (high - low)).clip(0, 1) * (surface.road > THRESHOLD)


def sky_and_bonnet(surface: Surface) -> tuple[float, float]:
    """The shares of the height, at the top and at the bottom, that the detector need not see. In doubt, none."""
    wedge, (top, bottom) = _wedge(surface), road_rows(surface)
    ahead = wedge & (surface.road > THRESHOLD)
    if ahead.mean() < LEAST_AHEAD or ahead.sum() < LEAST_FREE * wedge.sum():
        return 0, 0
    return min(max(top - SKY_MARGIN, 0), MOST_SKY), min(max(1 - bottom - BONNET_MARGIN, 0), MOST_BONNET)


def in_whole_picture(surface: Surface, top: float, bottom: float) -> Surface:
    """For a picture of which those shares were cut off."""
    above, below = (round(len(surface.road) * share / (1 - top - bottom)) for share in (top, bottom))
    return Surface(*(np.pad(plane, ((above, below), (0, 0))) for plane in (surface.road, surface.cracked)))


def on_road(detections: Detections, surface: Surface, size: tuple[int, ...]) -> Detections:
    """`size` is the picture's width and height."""
    is_road = surface.road > THRESHOLD
    cells = detections.boxes.reshape(-1, 4) / (size * 2) * (is_road.shape[::-1] * 2)
    corners = (cells + np.array([-1, -1, 2, 2])).clip(0, is_road.shape[::-1] * 2).astype(int).tolist()
    return detections[np.array([is_road[y1:y2, x1:x2].mean() >= LEAST_ON_ROAD for x1, y1, x2, y2 in corners], bool)]


def _wedge(surface: Surface, aside: float = 0) -> np.ndarray:
    (rows, columns), widths = surface.road.shape, np.zeros(len(surface.road))
    top, bottom = (round(rows * share) for share in road_rows(surface))
    widths[top:bottom] = np.linspace(FAR_WIDTH, NEAR_WIDTH, bottom - top)
    return np.abs((np.arange(columns) + 0.5) / columns - 0.5 - aside) < widths[:, None] / 2


def _edge_strength(grey: np.ndarray) -> float:
    slopes = cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))[::2, ::2].ravel()
    rank = int(0.995 * len(slopes))
    return float(np.partition(slopes, rank)[rank])
