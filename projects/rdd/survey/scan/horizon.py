"""Where the road's edges and lane lines meet. That gives the horizon, and the way that the road leads."""

import cv2
import numpy as np

from rdd.surface import THRESHOLD, Surface

# Lines along the road are at least this steep, and no steeper: posts and shadows of posts are not.
ANGLES = np.radians([12, 80])
# In picture widths.
SHORTEST_LINE, MOST_ASIDE, AGREEMENT = 0.08, 0.3, 0.015
MOST_LINES = 12


def find_vanishing_point(surface: Surface, grey: np.ndarray) -> tuple[float, float] | None:
    """In picture widths to the right of and below the picture's middle. It may lie above the picture."""
    small = cv2.pyrDown(grey)
    height, width = small.shape
    road = (cv2.resize(np.float32(surface.road), (width, height)) > THRESHOLD).astype(np.uint8)
    painted = cv2.Canny(small, 40, 120) * cv2.dilate(road, np.ones((5, 5), np.uint8))
    shortest = round(SHORTEST_LINE * width)
    found = cv2.HoughLinesP(painted | cv2.Canny(255 * road, 40, 120), 1, np.pi / 180, shortest, None, shortest, 4)
    x1, y1, x2, y2 = (
        np.zeros((0, 4)) if found is None else found.reshape(-1, 4) - [width / 2, height / 2] * 2
    ).T / width
    angles, lengths = np.arctan2(np.abs(y2 - y1), np.abs(x2 - x1)), np.hypot(x2 - x1, y2 - y1)
    along = [line for line in np.argsort(-lengths) if ANGLES[0] < angles[line] < ANGLES[1]][:MOST_LINES]
    x, y, slope, lengths = x1[along], y1[along], (x2 - x1)[along] / (y2 - y1)[along], lengths[along]
    at_middle = x - slope * y
    left, right = np.nonzero((slope[:, None] < 0) & (slope > 0))
    rows = (at_middle[left] - at_middle[right]) / (slope[right] - slope[left])
    columns = at_middle[left] + slope[left] * rows
    is_ahead = (np.abs(columns) < MOST_ASIDE) & (rows < np.minimum(y1, y2)[along][[left, right]].min(axis=0) + 0.02)
    if not is_ahead.any():
        return None
    rows, columns = rows[is_ahead], columns[is_ahead]
    misses = np.abs(at_middle + slope * rows[:, None] - columns[:, None]) / np.hypot(1, slope)
    best = ((misses < AGREEMENT) @ lengths).argmax()
    return round(float(columns[best]), 4), round(float(rows[best]), 4)
