"""Where a defect lies on the road and how large it is, from the camera's height.

The road is taken as flat and the lens as a pinhole. The horizon, the focal length and the camera's direction are
fitted to the defects' motion in the picture, over distances that the track gives. If that fails, the road's lines give
the horizon, and the lens is assumed. Picture coordinates count from its middle, in picture widths.
"""

from dataclasses import dataclass
from math import atan, cos, pi, radians, sin, tan

import numpy as np
import scipy  # which loads each part, slowly, at its first use

from rdd.survey.footage.recordings import Footage, Recording
from rdd.survey.records import Visibility
from rdd.survey.scan.log import ScanLog
from rdd.survey.scan.tracklet import Sighting

LEAST_STEPS = 8
MOST_STEPS = 2000
STEP_METRES = (0.4, 8)
FLOW_NOISE = 0.004
# The greatest share of the flow that a fitted camera may miss, and its greatest relative error in a distance.
MAX_MISFIT = 0.25
MAX_DOUBT = 0.1
# The greatest distance measured, in camera heights. Beyond it, the car's pitching changes a length by a fifth.
MAX_HEIGHTS = 14
# The least share of its box's width that a patch gets. Otherwise a tall box at the roadside could give it none.
LEAST_WIDTH_SHARE = 0.4
PITCHES = (-0.4, pi / 2 + 0.2)
FOCAL_LENGTHS = (0.2, 4)
ASSUMED_DEGREES = 70  # of the picture's width
# A horizon needs this many pictures, half of which agree with it to this many picture widths.
LEAST_HORIZONS, HORIZON_SPREAD = 2, 0.04


@dataclass(frozen=True)
class Patch:
    """A rectangle on the road, in metres: its centre, ahead and right of the camera, and its sides."""

    ahead: float
    right: float
    length: float
    width: float


@dataclass(frozen=True)
class RoadCamera:
    """A camera that looks down by `pitch`, and travels `yaw` to the right of its view. Both are in radians."""

    height: float
    pitch: float
    focal: float
    yaw: float
    is_assumed: bool = False

    def to_road(self, points: np.ndarray) -> np.ndarray:
        """Metres to the right of and in front of the camera. What is above the horizon comes out very far away."""
        x, y = points.T
        scale = self.height / (y * cos(self.pitch) + self.focal * sin(self.pitch)).clip(min=1e-3)
        return np.column_stack([x * scale, (self.focal * cos(self.pitch) - y * sin(self.pitch)) * scale])

    def flow(self, points: np.ndarray, driven: np.ndarray) -> np.ndarray:
        """Where points of the road appear in the picture after the camera has driven `driven` metres."""
        right, front = (self.to_road(points) - np.outer(driven, [sin(self.yaw), cos(self.yaw)])).T
        depth = (front * cos(self.pitch) + self.height * sin(self.pitch)).clip(min=0.1)
        down = self.height * cos(self.pitch) - front * sin(self.pitch)
        return self.focal * np.column_stack([right, down]) / depth[:, None]

    def measure(self, sighting: Sighting) -> Patch | None:
        if not sighting.aspect:
            return None
        x1, y1, x2, y2 = (np.array(sighting.box) - 0.5) * ([1, sighting.aspect] * 2)
        corners = self.to_road(np.array([[x1, y2], [x2, y2], [x1, y1], [x2, y1]]))
        near, far = corners[:2], corners[2:]
        (right, front), length = corners.mean(axis=0), far[0, 1] - near[0, 1]
        if near[0, 1] > MAX_HEIGHTS * self.height or far[0, 1] > 3 * MAX_HEIGHTS * self.height:
            return None
        # Perspective slants a patch, which widens its box: by the whole slant if it is square, by less if it is round.
        across, slants = np.mean([np.ptp(near[:, 0]), np.ptp(far[:, 0])]), np.abs(far[:, 0] - near[:, 0])
        slant = min(slants.mean(), across)
        width = max((across - slant + np.sqrt(across**2 - slant**2)) / 2, LEAST_WIDTH_SHARE * across)
        ahead, aside = front * cos(self.yaw) + right * sin(self.yaw), right * cos(self.yaw) - front * sin(self.yaw)
        return Patch(*(round(float(metres), 2) for metres in (ahead, aside, length, width)))


def fit_cameras(footage: Footage, log: ScanLog, height: float) -> dict[Recording, RoadCamera | None]:
    steps: dict[Recording, list[list[float]]] = {}
    for files, tracklet in log.tracklets():
        recording = footage.recording_of[files[tracklet.best.file]]
        for step in tracklet.steps:
            before, after = (recording.moment(files[file], time)[1] for file, time in (step.before, step.after))
            if before and after and STEP_METRES[0] <= (driven := before.metres_to(after)) <= STEP_METRES[1]:
                steps.setdefault(recording, []).append([driven, *step.start, *step.end])
    horizons: dict[Recording, list[float]] = {}
    for file, reading in log.surfaces():
        if reading.vanishing_point and reading.visibility is Visibility.GOOD:
            horizons.setdefault(footage.recording_of[file], []).append(reading.vanishing_point[1])
    cameras = {}
    for recording in footage.recordings:
        rows = np.reshape(steps.get(recording, []), (-1, 9))
        faces_back = len(rows) > 0 and np.median(rows[:, 6] - rows[:, 2]) < 0
        cameras[recording] = fit_camera(rows, height) or assume_camera(horizons.get(recording, []), height, faces_back)
    return cameras


def assume_camera(horizons: list[float], height: float, faces_back: bool) -> RoadCamera | None:
    if len(horizons) < LEAST_HORIZONS:
        return None
    horizon, focal = float(np.median(horizons)), 0.5 / tan(radians(ASSUMED_DEGREES / 2))
    if np.median(np.abs(np.subtract(horizons, horizon))) > HORIZON_SPREAD:
        return None
    return RoadCamera(height, atan(-horizon / focal), focal, pi * faces_back, is_assumed=True)


def fit_camera(steps: np.ndarray, height: float) -> RoadCamera | None:
    """Fits a camera to rows of (metres driven, two points before, the same two after). None if it is uncertain."""
    if len(steps) < LEAST_STEPS:
        return None
    steps = steps[:: 1 + len(steps) // MOST_STEPS]
    driven, start, end = steps[:, 0].repeat(2), steps[:, 1:5].reshape(-1, 2), steps[:, 5:].reshape(-1, 2)

    def misfit(values: np.ndarray) -> np.ndarray:
        return (RoadCamera(height, *values).flow(start, driven) - end).ravel()

    horizon = np.percentile(start[:, 1], 5) - 0.1
    guess = [np.clip(atan(-horizon / 0.8), 0, 1), 0.8, 0 if np.median(end[:, 1] - start[:, 1]) > 0 else pi]
    bounds = np.transpose([PITCHES, FOCAL_LENGTHS, (-pi, 2 * pi)])
    fit = scipy.optimize.least_squares(misfit, guess, bounds=bounds, loss="soft_l1", f_scale=FLOW_NOISE)
    errors = np.linalg.norm(fit.fun.reshape(-1, 2), axis=1)
    if fit.active_mask.any() or np.median(errors) > MAX_MISFIT * np.median(np.linalg.norm(end - start, axis=1)):
        return None

    def distance(values: np.ndarray) -> float:
        return float(np.hypot(RoadCamera(height, *values).to_road(np.median(end, axis=0)[None])[0, 1], height))

    slopes = np.array([distance(fit.x + nudge) - distance(fit.x) for nudge in 1e-5 * np.eye(3)]) / 1e-5
    doubt = np.median(errors) * np.sqrt(slopes @ np.linalg.pinv(fit.jac.T @ fit.jac) @ slopes)
    return RoadCamera(height, *fit.x.tolist()) if doubt < MAX_DOUBT * distance(fit.x) else None
