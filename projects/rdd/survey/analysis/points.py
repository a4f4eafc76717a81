"""A defect's size, and its weight in a list of repairs."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cache
from typing import Self

from rdd.classes import canonical_name

# Any other class is worth 1. Joints, worn paint, manhole covers and repairs are not pavement damage.
POINTS = {"D00": 1, "D10": 1, "D20": 3, "Block crack": 3, "D40": 5} | dict.fromkeys(
    ("D01", "D11", "D43", "D44", "D50", "Repair"), 0
)
SIZE_FACTORS = {"small": 0.5, "medium": 1, "large": 2}
# These have a length, and all others an area.
LINEAR = ("D00", "D10", "D01", "D11")
# Where medium and large begin, in metres or square metres.
LENGTH_LIMITS = (1, 3)
POTHOLE_LIMITS = (0.1, 0.5)
AREA_LIMITS = (1, 5)

# For a survey without readings: a defect's typical cracked area in square metres, and a crack's size in metres.
TYPICAL_AREAS = {"D20": 8, "Block crack": 8, "D40": 0.3}
CRACK_WIDTH, TYPICAL_LENGTH = 0.2, 5


@cache
def is_pothole(class_name: str) -> bool:
    return canonical_name(class_name) == "D40"


def cracked_area(class_name: str, measure: "Measure") -> float:
    if not points(class_name):
        return 0
    typical = TYPICAL_AREAS.get(canonical_name(class_name))
    return measure.area_m2 or typical or CRACK_WIDTH * (measure.length_m or TYPICAL_LENGTH)


@cache
def points(class_name: str) -> int:
    return POINTS.get(canonical_name(class_name), 1)


@dataclass(frozen=True)
class Measure:
    """A defect's weight and size. All fields but `weight` need the camera's height."""

    weight: float
    length_m: float | None = None
    area_m2: float | None = None
    size: str | None = None

    @classmethod
    def of(cls, class_name: str, extent: tuple[float, float] | None) -> Self:
        if not extent:
            return cls(points(class_name))
        kind = canonical_name(class_name)
        amount = max(0.01, round(max(extent) if kind in LINEAR else extent[0] * extent[1], 2))
        limits = LENGTH_LIMITS if kind in LINEAR else POTHOLE_LIMITS if kind == "D40" else AREA_LIMITS
        size = list(SIZE_FACTORS)[bisect_right(limits, amount)]
        length, area = (amount, None) if kind in LINEAR else (None, amount)
        return cls(points(class_name) * SIZE_FACTORS[size], length, area, size)
