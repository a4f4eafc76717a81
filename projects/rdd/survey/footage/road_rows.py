"""Where the sky ends and the bonnet begins, by two frames of a camera in motion. In doubt, neither is."""

import cv2
import numpy as np

LEAST_IN_A_ROW = 4
# Rows that flow this share of the fastest's speed show the road. Under so many pixels, even that is noise.
ROAD_SHARE = 0.05
LEAST_PIXELS = 0.5
# In picture heights: room for a hill ahead and for the car's nodding, and the most that is ever taken for sky.
HORIZON_MARGIN = 0.06
MOST_SKY = 0.45
# A cell stands if it changes by less than this share of what a pixel's shift would do, which must be a grey level.
CELLS, STANDING_CHANGE, LEAST_DETAIL = (10, 18), 0.5, 1
BONNET_SHARE = 0.9
MOST_BONNET = 1 / 3


def sky_share(shifts: np.ndarray) -> float:
    """Of the height. `shifts` has a grid's rows, columns and x and y, and NaN where a point has no texture."""
    count, known = len(shifts), ~np.isnan(shifts[..., 1])
    textured = [row[mask] for row, mask in zip(shifts[..., 1], known, strict=True)]
    flow = np.array([np.median(row) if len(row) >= LEAST_IN_A_ROW else 0 for row in textured])
    flow *= np.sign(flow[count // 2 :].sum())  # the camera may face back
    # Road must sweep up or down the picture. Then any that is cut off by mistake is seen a moment earlier or later.
    if flow.max() < max(LEAST_PIXELS, abs(np.nanmedian(shifts[..., 0]))):
        return 0
    blank_rows = np.cumprod(known.mean(axis=1) < 0.5).sum()
    return float(np.clip(max(_horizon(flow) - HORIZON_MARGIN, (blank_rows - 0.5) / count), 0, MOST_SKY))


def bonnet_share(before: np.ndarray, after: np.ndarray) -> float:
    """Only what is seen to stand: blurred road has no detail, and a bonnet that mirrors the street seems to move."""
    pairs = (before, after), (before, np.roll(before, 1, axis=0)), (before, np.roll(before, 1, axis=1))
    change, *by_a_pixel = (cv2.resize(cv2.absdiff(*pair), CELLS, interpolation=cv2.INTER_AREA) for pair in pairs)
    detail = np.minimum(*by_a_pixel)
    standing = ((detail >= LEAST_DETAIL) & (change < STANDING_CHANGE * detail)).mean(axis=1) >= BONNET_SHARE
    return min(float(np.cumprod(standing[::-1]).mean()), MOST_BONNET)


def _horizon(flow: np.ndarray) -> float:
    """A flat road flows with the square of its distance below the horizon. Seen from above, it all flows alike."""
    rows = np.flatnonzero(flow[: flow.argmax() + 1] > ROAD_SHARE * flow.max())
    if len(rows) < 2:
        return 0
    middles = (rows + 0.5) / len(flow)
    slope, at_top = np.polyfit(middles, np.sqrt(flow[rows]), 1)
    return min(-at_top / slope, middles[0] - 0.5 / len(flow)) if slope > 0 else 0
