"""What a user can set about the search of footage, and about its placing."""

from dataclasses import dataclass
from datetime import datetime
from math import isfinite

from rdd.errors import UserError

STRETCH_LENGTH = 50
MOST_PLAN_YEARS = 30
# From this spacing on, a survey decodes mainly key frames, and does not follow damage from frame to frame.
LEAST_QUICK_SPACING = 7
# The app's quick survey: one key frame a second at 50 km/h.
QUICK_SPACING = 14


@dataclass(frozen=True)
class SurveySettings:
    """Lengths are in metres and durations in seconds. `rdd survey --help` explains each."""

    start: datetime | None = None
    offset: float | None = None
    time_lapse: float = 1
    max_gap: float = 20
    spacing: float = 1.5
    whole_frames: bool = False
    camera_height: float | None = None
    blur: bool = True

    def __post_init__(self) -> None:
        for name, least in {"time_lapse": 0.01, "max_gap": 0.1, "spacing": 0.1}.items():
            require_at_least(name, getattr(self, name), least)
        if self.offset is not None and not abs(self.offset) < 3e9:
            raise UserError(f"--offset is {self.offset:g}, which cannot be a clock's error: give it in seconds.")
        if self.camera_height is not None and not 0.2 <= self.camera_height <= 50:
            raise UserError(f"--camera-height is {self.camera_height:g}: give metres above the road, from 0.2 to 50.")
        if self.start and self.offset:
            raise UserError("--start and --offset both set the footage's time: give one of them.")

    @property
    def says_how_to_place(self) -> bool:
        placing = ("start", "offset", "time_lapse", "max_gap", "camera_height")
        return any(getattr(self, name) != getattr(SurveySettings, name) for name in placing)


def is_quick(spacing: float) -> bool:
    return spacing >= LEAST_QUICK_SPACING


def require_at_least(name: str, value: float, least: float) -> None:
    if not (isfinite(value) and value >= least):
        raise UserError(f"--{name.replace('_', '-')} is {value:g}: give a number of at least {least:g}.")
