"""NMEA 0183, as loggers write it, and dash-cams beside each clip."""

import re
from collections import Counter
from datetime import UTC, datetime

import pynmea2

from rdd.survey.gps.log import GpsLog

# Dash-cams and apps put their own stamp before a sentence, or after it.
SENTENCE = re.compile(rb"\$[A-OQ-Z][A-Z](RMC|GGA|GNS|GLL|ZDA),[\w.,+-]*(\*[0-9A-Fa-f]{2})?")
DAY = 86400


def read_nmea(content: bytes) -> GpsLog:
    """Reads the commonest kind of sentence with a position. Only RMC and ZDA have the date."""
    log, found = (
        GpsLog(by_camera=True),
        [(match[1].decode(), match[0].decode()) for match in SENTENCE.finditer(content)],
    )
    counts = Counter(kind for kind, _ in found)
    best = max(("RMC", "GGA", "GNS", "GLL"), key=lambda kind: counts[kind] * (1.5 if kind == "RMC" else 1))
    lines = [(kind, line) for kind, line in found if kind in (best, "RMC", "ZDA")]
    # If every checksum is wrong, the writer computes them differently, and the sentences are valid.
    checked = any(_checks(line) for _, line in lines)
    known: float | None = None
    fixes = []
    for kind, line in lines:
        try:
            if checked and "*" not in line and kind != "RMC":
                raise ValueError("cut short")
            sentence = pynmea2.parse(line if checked else line.partition("*")[0])
            if not sentence.timestamp:
                continue
            date = sentence.datestamp if kind == "RMC" or (kind == "ZDA" and sentence.year) else None
            if kind == "RMC" and not date:
                log.bad_points += sentence.status == "A"
                continue
            stamp = datetime.combine(date or datetime(1970, 1, 1), sentence.timestamp, UTC).timestamp()
            known = stamp if date else known
            if kind == best:
                place = (sentence.latitude, sentence.longitude) if _has_lock(kind, sentence) else (0, 0)
                fixes.append((stamp, known, place))
        except (ValueError, TypeError, AttributeError):
            log.bad_points += 1
    # A time of day belongs to the day of the last date before it, which may have been just before midnight.
    first_known = next((near for _, near, _ in fixes if near), known)
    for stamp, near, (latitude, longitude) in fixes:
        near = near or first_known or fixes[0][0]
        seconds = stamp + DAY * round((near - stamp) / DAY)
        log.rows.append((seconds if first_known else seconds - near, latitude, longitude))
    log.in_video_time = log.undated = not first_known
    return log


def _has_lock(kind: str, sentence: pynmea2.NMEASentence) -> bool:
    if kind == "GGA":
        return bool(sentence.gps_qual)
    if kind == "GNS":
        return bool(sentence.mode_indicator.strip("N"))
    return sentence.status == "A"


def _checks(line: str) -> bool:
    body, _, checksum = line[1:].partition("*")
    return checksum.upper() == f"{pynmea2.NMEASentence.checksum(body):02X}"
