"""What every source of positions gives."""

from dataclasses import dataclass, field

# Seconds, latitude and longitude.
Row = tuple[float, float, float]
PLANNED_ROUTE = "is a planned course, whose times are made up: export the track that was recorded"


class BrokenLog(Exception):
    """An unusable track. Its message gives the cause and the remedy, and follows the file's name."""


@dataclass
class GpsLog:
    """The rows' seconds are UTC, or else seconds of playback. A row at 0/0 is a moment without a lock.

    `by_camera` marks a format in which cameras write a file for each clip. An `undated` log has only times of day,
    so its seconds count from its first row, and it places nothing but a clip that began with it.
    """

    rows: list[Row] = field(default_factory=list)
    name: str = ""
    in_video_time: bool = False
    by_camera: bool = False
    undated: bool = False
    without_zone: bool = False
    bad_points: int = 0
    damaged: bool = False

    @property
    def start(self) -> float:
        return min(self.rows)[0]

    @property
    def seconds(self) -> float:
        return max(self.rows)[0] - self.start

    @property
    def notes(self) -> list[str]:
        facts = {
            "states no time zone, so its times are taken as UTC": self.without_zone,
            f"has {self.bad_points} points whose time or position cannot be read": self.bad_points,
            "is damaged or cut short, and was read as far as possible": self.damaged,
        }
        return [f"{self.name} {fact}." for fact, holds in facts.items() if holds]
