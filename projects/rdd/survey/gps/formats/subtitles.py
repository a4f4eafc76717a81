"""The SRT subtitles that DJI drones write beside a clip."""

import logging
import re

import srt

from rdd.survey.gps.log import BrokenLog, GpsLog

ANGLE = r"\s*([-+]?\d+\.\d+)\s*"
LATITUDE = re.compile(rf"(?<![\w.])latitude\s*:{ANGLE}", re.IGNORECASE)
LONGITUDE = re.compile(rf"(?<![\w.])longt?itude\s*:{ANGLE}", re.IGNORECASE)  # the Mavic 2 misspells it
BRACKETS = re.compile(rf"(?:GPS|RTK)\s*\({ANGLE},{ANGLE}(?:,([^)]*))?\)")
# Subtitles that begin later than this go on counting from an earlier file of the flight.
LATEST_START_SECONDS = 10

logging.getLogger("srt").setLevel(logging.ERROR)  # it would print every cue that it cannot read


def read_subtitles(text: str) -> GpsLog:
    log, cues = GpsLog(in_video_time=True), list(srt.parse(text, ignore_errors=True))
    start = cues[0].start.total_seconds() if cues else 0
    for cue in cues:
        seconds = cue.start.total_seconds() - (start if start > LATEST_START_SECONDS else 0)
        if (north := LATITUDE.search(cue.content)) and (east := LONGITUDE.search(cue.content)):
            log.rows.append((seconds, float(north[1]), float(east[1])))
        elif found := BRACKETS.search(cue.content):
            log.rows.append((seconds, *_latitude_first(float(found[1]), float(found[2]), (found[3] or "").strip())))
    if not log.rows:
        raise BrokenLog("holds subtitles without DJI's positions: export the flight as GPX or CSV")
    return log


def _latitude_first(first: float, second: float, third: str) -> tuple[float, float]:
    """Orders two angles. Most drones write (longitude, latitude, satellites); the Matrice 300 writes latitude first."""
    if max(abs(first), abs(second)) > 90 or first == second:
        return (second, first) if abs(first) > 90 else (first, second)
    if third.upper().endswith("M"):
        return first, second
    if third.isdigit() or third == "n/a":
        return second, first
    raise BrokenLog(f"has GPS({first}, {second}), where either may be the latitude: export the flight as GPX or CSV")
