"""Track files: a reader for each format, and the choice among them."""

from pathlib import Path

from rdd.errors import UserError
from rdd.survey.gps.fixes import is_position
from rdd.survey.gps.formats.fit import read_fit
from rdd.survey.gps.formats.markup import read_markup
from rdd.survey.gps.formats.nmea import SENTENCE, read_nmea
from rdd.survey.gps.formats.subtitles import read_subtitles
from rdd.survey.gps.formats.table import read_table
from rdd.survey.gps.log import BrokenLog, GpsLog
from rdd.survey.sheets import decode

TRACK_SUFFIXES = (".srt", ".nmea", ".nma", ".gpx", ".fit", ".tcx", ".csv", ".gps", ".log", ".txt")
MAX_MEGABYTES = 200


def read_log(path: Path) -> GpsLog:
    """Reads a track file. The format is found from the content, since NMEA may end in .log, .txt or .gps."""
    try:
        if path.stat().st_size > MAX_MEGABYTES * 1e6:
            raise BrokenLog(
                f"is larger than the limit for a track, {MAX_MEGABYTES} MB: export only the day of the drive"
            )
        log = _parse(path.read_bytes())
        if not any(is_position(latitude, longitude) for _, latitude, longitude in log.rows):
            raise BrokenLog("has no point with a time and a position: export the recorded track, not a planned route")
    except OSError as error:
        raise UserError(f"{path} cannot be opened ({error.strerror}): check the path.") from error
    except BrokenLog as error:
        raise UserError(f"{path} {error}.") from error
    log.name = path.name
    return log


def _parse(content: bytes) -> GpsLog:
    if not content:
        raise BrokenLog("is empty: export the track again")
    if content[8:12] == b".FIT":
        return read_fit(content)
    # A logger's binary messages may lie between its sentences.
    if SENTENCE.search(content):
        return read_nmea(content)
    text = decode(content)
    if SENTENCE.search(narrow := text.encode()):  # as UTF-16, from a terminal on Windows
        return read_nmea(narrow)
    if text.lstrip().startswith("<"):
        return read_markup(text)
    return read_subtitles(text) if "-->" in text else read_table(text)
