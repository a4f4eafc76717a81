"""Track files, put together as one track."""

from collections.abc import Sequence
from dataclasses import dataclass

from rdd.errors import UserError
from rdd.survey.gps.log import GpsLog, Row
from rdd.survey.gps.track import Track, clean_track
from rdd.survey.times import format_distance, format_duration, format_time

# Two receivers in one vehicle are closer than this, most of the time.
AGREE_METRES = 20


@dataclass(frozen=True, eq=False)
class NamedTrack:
    name: str
    track: Track
    notes: list[str]

    def overlaps(self, span: tuple[float, float]) -> bool:
        return any(route.times[0] <= span[1] and span[0] <= route.times[-1] for route in self.track.routes)

    def miss(self, span: tuple[float, float]) -> str:
        """Says how far footage that does not overlap it lies from the nearest part of the track."""
        start, end = span
        nearest = min(self.track.routes, key=lambda route: max(route.times[0] - end, start - route.times[-1]))
        first, last = nearest.times[0], nearest.times[-1]
        if end < first:
            return f"ends {format_duration(first - end)} before the track starts, at {format_time(first)}"
        return f"starts {format_duration(start - last)} after the track ends, at {format_time(last)}"


def join_logs(logs: Sequence[GpsLog], max_gap: float) -> NamedTrack:
    """Joins logs into one track. Where two cover the same time, the first wins: mixing them would zigzag."""
    rows: list[Row] = []
    earlier: dict[str, Track] = {}
    for log in logs:
        track, own = clean_track(log.rows, max_gap)[0] if len(logs) > 1 else None, log.rows
        for name, other in earlier.items():
            if track and other.seconds_covered(log.start, log.start + log.seconds):
                if (apart := other.distance_from(track.waypoints()) or 0) > 5 * AGREE_METRES:
                    raise UserError(
                        f"{name} and {log.name} are {format_distance(apart)} apart at the same time: "
                        "leave out the one that is not from this drive."
                    )
                own = [row for row in own if not other.covers(row[0])]
        rows += own
        if track:
            earlier[log.name] = track
    track, notes = clean_track(rows, max_gap)
    name = ", ".join(log.name for log in logs) if len(logs) < 4 else f"{logs[0].name} and {len(logs) - 1} more"
    if not track.routes:
        raise UserError(f"{name} has no two good fixes within {max_gap:g} s: check the track, or raise --max-gap.")
    return NamedTrack(name, track, [note for log in logs for note in log.notes] + notes)
