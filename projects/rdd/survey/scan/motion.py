"""How the road around each box moves from one picture to the next.

It is measured in the pictures, so the camera needs no calibration and may face forward, back or down.
Boxes are in grey pixels, and a motion is a 3 x 3 affine matrix, or None where it could not be measured.
"""

from collections.abc import Sequence

import cv2
import numpy as np

MARGIN_PIXELS = 12
SEARCH_PIXELS = 64
CORNERS_PER_BOX = 24
FLOW = {"winSize": (15, 15), "maxLevel": 4, "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03)}
# The road comes closer faster in height than in width, more so than SIFT tolerates unaided.
STRETCHES = (1.0, 1.6, 0.62)


def move_box(box: np.ndarray, motion: np.ndarray) -> np.ndarray:
    """The bounds of the box's inner ellipse after the motion. Those of its corners would swell with any shear."""
    centre = motion[:2, :2] @ (box[:2] + box[2:]) / 2 + motion[:2, 2]
    radii = np.linalg.norm(motion[:2, :2] * (box[2:] - box[:2]) / 2, axis=1)
    return np.r_[centre - radii, centre + radii]


def share_covered(target: np.ndarray, box: np.ndarray, motion: np.ndarray) -> float:
    """How much of a target box lies in the slanted shape that another box has after the motion."""
    outline, corners = (each[[[0, 1], [2, 1], [2, 3], [0, 3]]] for each in (target, box))
    moved = corners @ motion[:2, :2].T + motion[:2, 2]
    shared, _ = cv2.intersectConvexConvex(outline.astype(np.float32), moved.astype(np.float32))
    return shared / np.prod(target[2:] - target[:2])


def prolonged(motion: np.ndarray, factor: float) -> np.ndarray:
    return np.eye(3) + factor * (motion - np.eye(3))


def motion_by_flow(before: np.ndarray, after: np.ndarray, box: np.ndarray, guess: np.ndarray) -> np.ndarray | None:
    """For nearby video frames. The `guess` is undone first: flow finds a shift, but not the stretch of a long step."""
    corners = _corners(before, box)
    if not len(corners) or before.shape != after.shape:
        return None
    patch, origin = _surroundings(before, box, SEARCH_PIXELS)
    start = corners - origin
    for tried in (guess, np.eye(3)) if (guess != np.eye(3)).any() else (guess,):
        to_after = np.c_[tried[:2, :2], tried[:2] @ [*origin, 1]]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        undone = cv2.warpAffine(after, to_after, patch.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)
        end, found, _ = cv2.calcOpticalFlowPyrLK(patch, undone, start, None, **FLOW)
        back, found_back, _ = cv2.calcOpticalFlowPyrLK(undone, patch, end, None, **FLOW)
        end = end @ to_after[:, :2].T + to_after[:, 2]
        good = (found & found_back).ravel().astype(bool) & (np.linalg.norm(back - start, axis=1) < 1.5)
        good &= ((end >= 0) & (end < after.shape[::-1])).all(axis=1)
        if (motion := _fit(corners[good], end[good], 1.5, 4, tries=100)) is not None:
            return motion
    return None


def motions_by_features(before: np.ndarray, after: np.ndarray, boxes: Sequence[np.ndarray]) -> list[np.ndarray | None]:
    """For pictures taken metres apart."""
    sift = cv2.SIFT.create(nfeatures=4000, contrastThreshold=0.01)  # asphalt has little contrast
    targets, target_descriptors = sift.detectAndCompute(after, None)
    motions: list[np.ndarray | None] = []
    for box in boxes:
        patch, origin = _surroundings(before, box, 2 * MARGIN_PIXELS)
        if _unchanged(patch, _surroundings(after, box, 2 * MARGIN_PIXELS)[0]):
            motions.append(np.eye(3))
            continue
        pairs = {}
        for stretch in STRETCHES if min(patch.shape) > 8 and len(targets) > 1 else ():
            points, descriptors = sift.detectAndCompute(cv2.resize(patch, None, fx=1, fy=stretch), None)
            for best, second in cv2.BFMatcher().knnMatch(descriptors, target_descriptors, k=2) if points else ():
                if best.distance < 0.8 * second.distance:
                    pairs[targets[best.trainIdx].pt] = np.divide(points[best.queryIdx].pt, (1, stretch)) + origin
        motions.append(_fit(np.array(list(pairs.values())), np.array(list(pairs)), 5, 6))
    return motions


def _surroundings(grey: np.ndarray, box: np.ndarray, margin: int) -> tuple[np.ndarray, np.ndarray]:
    """The pixels in and around a box, and where they start."""
    x1, y1, x2, y2 = (box + margin * np.array([-1, -1, 1, 1])).clip(0, grey.shape[::-1] * 2).astype(int)
    return grey[y1:y2, x1:x2], np.array([x1, y1], np.float32)


def _unchanged(first: np.ndarray, second: np.ndarray) -> bool:
    """The camera stood still."""
    comparable = first.shape == second.shape and first.size > 0
    return comparable and bool(cv2.matchTemplate(first, second, cv2.TM_CCOEFF_NORMED)[0, 0] > 0.97)


def _corners(grey: np.ndarray, box: np.ndarray) -> np.ndarray:
    patch, origin = _surroundings(grey, box, MARGIN_PIXELS)
    apart = max(3, np.sqrt(patch.size) / 12)
    corners = cv2.goodFeaturesToTrack(patch, CORNERS_PER_BOX, 0.01, apart) if min(patch.shape) > 4 else None
    return np.zeros((0, 2), np.float32) if corners is None else corners.reshape(-1, 2) + origin


def _fit(start: np.ndarray, end: np.ndarray, tolerance: float, least: int, tries: int = 2000) -> np.ndarray | None:
    if len(start) < least:
        return None
    affine, inliers = cv2.estimateAffine2D(
        start.astype(np.float32), end.astype(np.float32), ransacReprojThreshold=tolerance, maxIters=tries
    )
    if affine is None or inliers.sum() < least or not np.isfinite(affine).all():
        return None
    largest, smallest = np.linalg.svd(affine[:, :2], compute_uv=False)
    plausible = np.linalg.det(affine[:, :2]) > 0 and smallest > 0.15 and largest < 7
    return np.vstack([affine, [0, 0, 1]]) if plausible else None
