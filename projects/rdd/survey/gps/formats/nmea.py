"""NMEA 0183, as loggers write it, and dash-cams beside each clip."""

import re

import pynmea2

from rdd.survey.gps.log import BrokenLog, GpsLog

# Dash-cams put their own stamp before a sentence.
SENTENCE = re.compile(rb"\$[A-OQ-Z][A-Z](RMC|GGA),[\w.,*-]*")


def read_nmea(content: bytes) -> GpsLog:
    log = GpsLog(by_camera=True)
    dated = [match[0].decode() for match in SENTENCE.finditer(content) if match[1] == b"RMC"]
    if not dated:
        raise BrokenLog("has no RMC sentence, and only those hold the date: set the logger to write them")
    # Where every checksum is wrong, the writer has its own idea of them, and the sentences are sound.
    if not any(map(_checks, dated)):
        dated = [line.partition("*")[0] for line in dated]
    for line in dated:
        try:
            fix = pynmea2.parse(line)
            if fix.status == "A":
                log.rows.append((fix.datetime.timestamp(), fix.latitude, fix.longitude))
            elif fix.datestamp and fix.timestamp:
                log.rows.append((fix.datetime.timestamp(), 0, 0))
        except (ValueError, TypeError, AttributeError):
            log.bad_points += 1
    return log


def _checks(line: str) -> bool:
    body, _, checksum = line[1:].partition("*")
    return checksum.upper() == f"{pynmea2.NMEASentence.checksum(body):02X}"
