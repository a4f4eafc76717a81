"""Times are seconds since 1970 in UTC. Nothing here looks at the computer's zone."""

from datetime import UTC, datetime, timedelta

from rdd.errors import UserError

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def to_seconds(moment: datetime) -> float:
    """A moment without a zone is in UTC."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def parse_start(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError as error:
        raise UserError(f"--start {text} is not a date and time: write it like 2025-03-14T08:00:00+01:00.") from error


def format_time(seconds: float, precision: str = "seconds") -> str:
    return (EPOCH + timedelta(seconds=round(seconds, 3))).isoformat(timespec=precision).replace("+00:00", "Z")


def format_duration(seconds: float) -> str:
    """Such as `8.4 s` or `2 h 18 s`."""
    if seconds < 60:
        return f"{seconds:.1f} s"
    parts, left = [], round(seconds)
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        count, left = divmod(left, size)
        if count:
            parts.append(f"{count} {unit}")
    return " ".join(parts)


def format_distance(metres: float) -> str:
    return f"{metres:.0f} m" if metres < 1000 else f"{metres / 1000:.1f} km"
