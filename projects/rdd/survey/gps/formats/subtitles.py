"""The SRT subtitles that DJI drones write beside a clip."""

import logging
import re

import srt

from rdd.survey.gps.log import BrokenLog, GpsLog

ANGLE = r"\s*([-+]?\d+\.\d+)"
NAMED = re.compile(rf"\[latitude\s*:{ANGLE}.*?\[longt?itude\s*:{ANGLE}", re.DOTALL)  # the Mavic 2 misspells it
LONGITUDE_FIRST = re.compile(rf"GPS\s*\({ANGLE},{ANGLE},\s*\d+\)")
# The Matrice 300 turns the two around, and ends in a height where the others count satellites.
LATITUDE_FIRST = re.compile(rf"GPS\s*\({ANGLE},{ANGLE},[^)]*M\)")

logging.getLogger("srt").setLevel(logging.ERROR)  # it would print every cue that it cannot read


def read_subtitles(text: str) -> GpsLog:
    log = GpsLog(in_video_time=True)
    for cue in srt.parse(text, ignore_errors=True):
        if found := NAMED.search(cue.content) or LATITUDE_FIRST.search(cue.content):
            log.rows.append((cue.start.total_seconds(), float(found[1]), float(found[2])))
        elif found := LONGITUDE_FIRST.search(cue.content):
            log.rows.append((cue.start.total_seconds(), float(found[2]), float(found[1])))
    if not log.rows:
        raise BrokenLog("holds subtitles without DJI's positions: export the flight as GPX or CSV")
    return log
