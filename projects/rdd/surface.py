"""Where the road is in a picture, and where it is cracked."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

THRESHOLD = 0.5
# A patch of road smaller than this share of the largest one may be gravel, a wall or a car's door.
LEAST_PATCH = 0.25


class Mask(IntEnum):
    """The values in a mask. A model writes the first three; labels may use all."""

    REST = 0  # not road, or road that cannot be judged
    ROAD = 1
    CRACKED = 2  # within about 0.1 m of a crack, or in a pothole
    UNCHECKED_ROAD = 3  # road on which nobody looked for cracks
    UNKNOWN = 255


def mask_meanings() -> np.ndarray:
    """A (256, 4) table with a row for each mask value: is road, is cracked, road is known, cracked is known."""
    table = np.zeros((256, 4), np.float32)
    table[Mask.REST], table[Mask.ROAD], table[Mask.CRACKED] = (0, 0, 1, 1), (1, 0, 1, 1), (1, 1, 1, 1)
    table[Mask.UNCHECKED_ROAD] = (1, 0, 1, 0)
    return table


def large_patches(is_road: np.ndarray) -> np.ndarray:
    """The same boolean grid without its small patches."""
    import cv2

    _, patches, facts, _ = cv2.connectedComponentsWithStats(is_road.astype(np.uint8))
    areas = np.r_[0, facts[1:, cv2.CC_STAT_AREA]]
    return ((areas > 0) & (areas >= LEAST_PATCH * areas.max()))[patches]


@dataclass(frozen=True, eq=False)
class Surface:
    """The probabilities of road and of cracked road, for each cell of a coarse grid over the whole picture."""

    road: np.ndarray
    cracked: np.ndarray

    @property
    def road_share(self) -> float:
        """The share of the picture that is road, from 0 to 1."""
        return float((self.road > THRESHOLD).mean())

    @property
    def cracked_share(self) -> float:
        """The share of the road that is cracked, from 0 to 1. It is 0 if the picture shows no road."""
        on_road = self.cracked[self.road > THRESHOLD] > THRESHOLD
        return float(on_road.mean()) if on_road.size else 0.0

    def mask(self, width: int, height: int) -> np.ndarray:
        """A uint8 array of shape (height, width), with `Mask.REST`, `ROAD` or `CRACKED` for each pixel."""
        import cv2

        road, cracked = (
            cv2.resize(np.float32(each), (width, height)) > THRESHOLD for each in (self.road, self.cracked)
        )
        return road.astype(np.uint8) + (road & cracked)
