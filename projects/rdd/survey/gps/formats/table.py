"""CSV, as logging apps write it and spreadsheets save it again."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from statistics import median

from dateutil import parser

from rdd.survey.gps.log import BrokenLog, GpsLog
from rdd.survey.sheets import Table, find_table
from rdd.survey.times import to_seconds

_SOURCE = r"((gps|gnss|location|position|pos|current|osd|drone|wgs84) ?)*"
_UNIT = r"( ?(deg|degrees?|dd|dec|decimal|rad|wgs ?84|gps|[nsew]|north|east|[xy]|\d))*"
# A pattern for a column's whole name, and a fallback for names that contain the full word.
LATITUDE = re.compile(rf"{_SOURCE}lat(itude)?{_UNIT}"), re.compile(r"(.* )?latitude\b.*")
LONGITUDE = re.compile(rf"{_SOURCE}(lon(g|gt?itude)?|lng){_UNIT}"), re.compile(r"(.* )?longitude\b.*")
NO_POSITION = re.compile(r"\b(ref|acc\w*|err\w*|std\w*|sd|sigma|delta|home|start|end|dest\w*|target|origin)\b")
RADIANS = re.compile(r"\brad(ians?)?\b")
# Columns that differ by less are one source, written twice.
SAME_DEGREES, SAME_SECONDS = 2e-4, 2
TIME = re.compile(r".*(time|utc|epoch|date).*")
DAY_AND_MONTH = re.compile(r"(?<![\d/.-])(\d\d?)([/.-])(\d\d?)\2\d{2,4}\b")
WHOLE_DATE = re.compile(r"\d+([/.-])\d+\1\d+|[A-Za-z]{3}.*\d{4}|\d+[ -][A-Za-z]{3,}[ -]\d+|\d{8}T")
WITH_SECONDS = re.compile(r"\d:\d\d:\d\d|T\d{6}")
# From 2001 to 2286, in seconds, milliseconds, microseconds or nanoseconds.
UNIX_TIME = re.compile(r"(\d{10})((?:\d{3}){0,3})(?:[.,](\d+))?")


class UnclearDate(BrokenLog):
    """An ambiguous date. It is reported in preference to other faults of the time columns."""


def read_table(text: str) -> GpsLog:
    if not (table := find_table(text, _is_header)):
        raise BrokenLog(
            "is not GPX, FIT, TCX, NMEA or SRT, nor a CSV table with time, latitude and longitude: export GPX"
        )
    moments = _moments(table)
    latitudes, longitudes = _coordinate(table, LATITUDE, "NS", 90), _coordinate(table, LONGITUDE, "EW", 180)
    log = GpsLog(without_zone=any(moment and not moment.tzinfo for moment in moments))
    for moment, latitude, longitude in zip(moments, latitudes, longitudes, strict=True):
        if moment is None or latitude is None or longitude is None:
            log.bad_points += 1
        else:
            log.rows.append((to_seconds(moment), latitude, longitude))
    return log


def _is_header(table: Table) -> bool:
    """Whether latitude and longitude are separate columns. With the wrong separator, both are in one."""
    latitudes, longitudes = set(_named(table, LATITUDE)), set(_named(table, LONGITUDE))
    return bool(latitudes - longitudes and longitudes - latitudes)


def _named(table: Table, names: Sequence[re.Pattern[str]]) -> list[int]:
    found = ([index for index in table.find(name) if not NO_POSITION.search(table.names[index])] for name in names)
    return next(filter(None, found), [])


def _only_one(candidates: list[tuple[str, list[float | None]]], tolerance: float, what: str) -> int:
    """The index of the column to use. One that never changes, such as the trip's start, is not a candidate."""
    changing = [index for index, (_, values) in enumerate(candidates) if len(set(values) - {None}) > 1] or [0]
    first = max(changing, key=lambda index: -candidates[index][1].count(None))
    name, values = candidates[first]
    for other, others in (candidates[index] for index in changing):
        if median([abs(a - b) for a, b in zip(values, others, strict=True) if a and b] or [0]) > tolerance:
            raise BrokenLog(
                f"has two columns that may be the {what}, {name!r} and {other!r}, and they differ: "
                "delete the one that is not the GPS's"
            )
    return first


def _coordinate(table: Table, names: Sequence[re.Pattern[str]], sides: str, limit: int) -> list[float | None]:
    indices = _named(table, names)
    if radians := [table.names[index] for index in indices if RADIANS.search(table.names[index])]:
        raise BrokenLog(f"has {radians[0]!r} in radians: give decimal degrees, like 46.3125")
    columns = [(table.names[index], _angles(table, index, sides, limit)) for index in indices]
    if readable := [(name, angles) for name, angles in columns if any(angles)]:
        return readable[_only_one(readable, SAME_DEGREES, "latitude" if limit == 90 else "longitude")][1]
    if (text := max(table.column(indices[0]), key=len, default="")).strip("0., "):
        remedy = f"give decimal degrees of at most {limit}, like 46.3125"
        raise BrokenLog(f"has {text[:40]!r} as {table.names[indices[0]]}: {remedy}")
    return columns[0][1]


def _angles(table: Table, index: int, sides: str, limit: int) -> list[float | None]:
    """A column's angles. The hemisphere's letter may be with the number, or in a column of its own."""
    texts = table.column(index)
    for side in table.find(re.compile(f"{sides[0]} ?{sides[1]}|{table.names[index]} ?ref", re.IGNORECASE)):
        texts = [text + letter for text, letter in zip(texts, table.column(side), strict=True)]
    angles: list[float | None] = []
    for text in map(str.upper, texts):
        try:
            angle = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-").strip(f"°' {sides}"))
        except ValueError:
            angle = float("nan")
        negative = sides[1] in (text[:1], text[-1:])
        angles.append((-abs(angle) if negative else angle) if abs(angle) <= limit else None)
    return angles


def _moments(table: Table) -> list[datetime | None]:
    """The rows' times, from one column or a pair of date and time. Columns with a time zone are preferred."""
    indices = table.find(TIME)
    if not indices:
        raise BrokenLog("has no column named time: export the track with its times")
    readable, faults = [], []
    for index in indices:
        neighbours = [other for other in (index + 1, index - 1) if other in indices and "date" in table.names[index]]
        for choice in [index], *([index, other] for other in neighbours):
            name = " and ".join(table.names[column] for column in choice)
            try:
                moments = _parse_times([" ".join(row[column] for column in choice).strip() for row in table.rows])
            except BrokenLog as fault:
                faults.append(fault)
                continue
            zone = UTC if "utc" in name else None
            readable.append((name, [moment and moment.replace(tzinfo=moment.tzinfo or zone) for moment in moments]))
            break
    if not readable:
        raise max(reversed(faults), key=lambda fault: isinstance(fault, UnclearDate))
    changing = [each for each in readable if len(set(each[1]) - {None}) > 1] or readable
    best = [each for each in changing if any(moment and moment.tzinfo for moment in each[1])] or changing
    seconds = [(name, [to_seconds(moment) if moment else None for moment in moments]) for name, moments in best]
    return best[_only_one(seconds, SAME_SECONDS, "time")][1]


def _parse_times(texts: Sequence[str]) -> list[datetime | None]:
    remedy = "write the times like 2025-03-14T07:00:00Z"
    dates = [date for text in texts if (date := DAY_AND_MONTH.search(text))]
    day_first = any(date[2] == "." or int(date[1]) > 12 for date in dates)
    unclear = [date[0] for date in dates if int(date[1]) != int(date[3])]
    if unclear and not day_first and not any(int(date[3]) > 12 for date in dates):
        raise UnclearDate(f"has the date {unclear[0]}, in which the day or the month may come first: {remedy}")
    moments = [_parse_time(text, day_first) for text in texts]
    if texts and not any(moments):
        raise BrokenLog(
            f"has the time {max(texts, key=len)[:40]!r}, which is not a date and time to the second: {remedy}"
        )
    return moments


def _parse_time(text: str, day_first: bool) -> datetime | None:
    if unix := UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(float(f"{unix[1]}.{unix[2]}{unix[3] or 0}"), UTC)
    if not (WHOLE_DATE.search(text) and WITH_SECONDS.search(text)):
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    # dateutil would turn the sign of GMT+1 around, and look a name such as CST up in this computer's zone.
    text = re.sub(r"(UTC|GMT)(?=[+-])", "", text)
    with suppress(ValueError, OverflowError):
        day_first = day_first and bool(DAY_AND_MONTH.search(text))
        return parser.parse(text, dayfirst=day_first, tzinfos=lambda name, offset: offset)
    return None
