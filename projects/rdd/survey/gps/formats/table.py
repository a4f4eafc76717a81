"""CSV, as logging apps write it and spreadsheets save it again."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from dateutil import parser

from rdd.survey.gps.log import BrokenLog, GpsLog
from rdd.survey.sheets import Table, find_table
from rdd.survey.times import to_seconds

LATITUDE = re.compile(r"(gps|location|position)? ?lat(itude)?\b.*")
LONGITUDE = re.compile(r"(gps|location|position)? ?(lon(g|gitude)?|lng)\b.*")
TIME = re.compile(r".*(time|utc|epoch|date).*")
DAY_AND_MONTH = re.compile(r"(?<![\d/.-])(\d\d?)([/.-])(\d\d?)\2\d{2,4}\b")
WHOLE_DATE = re.compile(r"\d+([/.-])\d+\1\d+|[A-Za-z]{3}.*\d{4}|\d+[ -][A-Za-z]{3,}[ -]\d+|\d{8}T")
WITH_SECONDS = re.compile(r"\d:\d\d:\d\d|T\d{6}")
# From 2001 to 2286, in seconds, milliseconds, microseconds or nanoseconds.
UNIX_TIME = re.compile(r"(\d{10})((?:\d{3}){0,3})(?:[.,](\d+))?")


def read_table(text: str) -> GpsLog:
    if not (table := find_table(text, lambda table: table.find(LATITUDE) and table.find(LONGITUDE))):
        raise BrokenLog(
            "is not GPX, FIT, TCX, NMEA or SRT, nor a CSV table with time, latitude and longitude: export GPX"
        )
    moments = _moments(table)
    latitudes, longitudes = _angles(table, LATITUDE, "NS"), _angles(table, LONGITUDE, "EW")
    log = GpsLog(without_zone=any(moment and not moment.tzinfo for moment in moments))
    for moment, latitude, longitude in zip(moments, latitudes, longitudes, strict=True):
        if moment is None or latitude is None or longitude is None:
            log.bad_points += 1
        else:
            log.rows.append((to_seconds(moment), latitude, longitude))
    return log


def _angles(table: Table, name: re.Pattern[str], sides: str) -> list[float | None]:
    """A hemisphere's letter may stand with the number, or in a column of its own."""
    index = table.find(name)[0]
    texts = table.column(index)
    for side in table.find(re.compile(f"{sides[0]} ?{sides[1]}|{table.names[index]} ?ref", re.IGNORECASE)):
        texts = [text + letter for text, letter in zip(texts, table.column(side), strict=True)]
    angles: list[float | None] = []
    for text in texts:
        try:
            angle = float(text.replace(",", ".").replace("\N{MINUS SIGN}", "-").strip(f"°' {sides}"))
        except ValueError:
            angle = float("nan")
        angles.append((-abs(angle) if sides[1] in text else angle) if abs(angle) <= 180 else None)
    if any(texts) and not any(angles):
        raise BrokenLog(f"has {max(texts, key=len)[:40]!r} as {table.names[index]}: give decimal degrees, like 46.3125")
    return angles


def _moments(table: Table) -> list[datetime | None]:
    """From the first column, or pair of date and time, that can be read. Those that state their zone go first."""
    indices = table.find(TIME)
    choices = [[index] for index in indices]
    choices += [[index, index + 1] for index in indices if "date" in table.names[index] and index + 1 in indices]
    if not choices:
        raise BrokenLog("has no column named time: export the track with its times")
    readable, faults = [], []
    for choice in choices:
        texts = [" ".join(row[index] for index in choice).strip() for row in table.rows]
        try:
            moments = _parse_times(texts)
        except BrokenLog as fault:
            faults.append(fault)
            continue
        if any("utc" in table.names[index] for index in choice):
            moments = [moment and moment.replace(tzinfo=moment.tzinfo or UTC) for moment in moments]
        readable.append(moments)
    if not readable:
        raise faults[-1]
    return max(readable, key=lambda moments: any(moment and moment.tzinfo for moment in moments))


def _parse_times(texts: Sequence[str]) -> list[datetime | None]:
    remedy = "write the times like 2025-03-14T07:00:00Z"
    dates = [date for text in texts if (date := DAY_AND_MONTH.search(text))]
    day_first = any(date[2] == "." or int(date[1]) > 12 for date in dates)
    unclear = [date[0] for date in dates if int(date[1]) != int(date[3])]
    if unclear and not day_first and not any(int(date[3]) > 12 for date in dates):
        raise BrokenLog(f"has the date {unclear[0]}, in which the day or the month may come first: {remedy}")
    moments = [_parse_time(text, day_first) for text in texts]
    if texts and not any(moments):
        raise BrokenLog(f"has the time {max(texts, key=len)[:40]!r}, which is no date and time to the second: {remedy}")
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
