"""The GPS that GoPro, CAMM and BlackVue cameras write into their video."""

import re
from math import nan
from pathlib import Path
from time import time as now
from typing import BinaryIO, NamedTuple

from mapillary_tools import blackvue_parser
from mapillary_tools.camm import camm_parser
from mapillary_tools.gpmf import gpmf_parser
from mapillary_tools.mp4 import simple_mp4_parser

from rdd.errors import UserError

MAX_GOPRO_DILUTION = 1000  # a dilution of precision of 10, in GoPro's hundredths
# GPS counts from 6 January 1980, and has been 18 leap seconds ahead of UTC since 2017.
GPS_EPOCH = 315_964_800 - 18
BLACKVUE_STAMP = re.compile(rb"\[(\d+)\]\s*\$")
BLACKVUE_FIX = re.compile(rb"\[(\d+)\]\s*\$\w\w(?:RMC,[^,]*,A|GGA,(?:[^,]*,){5}[1-9])")


class EmbeddedFix(NamedTuple):
    """`video_time` is in seconds of playback. Either time is NaN where the camera wrote none."""

    video_time: float
    utc: float
    latitude: float
    longitude: float


def read_embedded_gps(path: Path, camera_time: float | None) -> tuple[str, list[EmbeddedFix]]:
    """The kind of GPS, and its fixes that had a lock. The kind is empty if the video has no GPS."""
    with path.open("rb") as file:
        if file.read(8)[4:] != b"ftyp":
            return "", []
        try:
            for kind, read in (("GoPro", _gopro), ("CAMM", _camm), ("BlackVue", _blackvue)):
                file.seek(0)
                if (fixes := read(file, camera_time)) is not None:
                    return kind, fixes
        except Exception as error:  # the parsers raise many unrelated types
            raise UserError(f"its GPS data cannot be read ({error})") from error
    return "", []


def _gopro(file: BinaryIO, camera_time: float | None) -> list[EmbeddedFix] | None:
    if not (info := gpmf_parser.extract_gopro_info(file)):
        return None
    return [
        EmbeddedFix(point.time, point.epoch_time or nan, point.lat, point.lon)
        for point in info.gps or []
        if (point.fix is None or point.fix.value) and (point.precision or 0) <= MAX_GOPRO_DILUTION
    ]


def _camm(file: BinaryIO, camera_time: float | None) -> list[EmbeddedFix] | None:
    if not (info := camm_parser.extract_camm_info(file)):
        return None
    # Either list may hold points of either kind, and the minimal kind has neither a time nor a fix type.
    return [
        EmbeddedFix(point.time, _camm_utc(getattr(point, "time_gps_epoch", 0), camera_time), point.lat, point.lon)
        for point in [*(info.gps or []), *(info.mini_gps or [])]
        if getattr(point, "gps_fix_type", 3)
    ]


def _camm_utc(stamp: float, camera_time: float | None) -> float:
    """A CAMM stamp as UTC. The format specifies GPS time, but some writers use Unix time, ten years apart."""
    if not stamp > 0:
        return nan
    possible = [utc for utc in (stamp + GPS_EPOCH, stamp) if utc < now() + 86400] or [stamp]
    return min(possible, key=lambda utc: abs(utc - (camera_time or now())))


def _blackvue(file: BinaryIO, camera_time: float | None) -> list[EmbeddedFix] | None:
    if not (info := blackvue_parser.extract_blackvue_info(file)):
        return None
    # The parser counts from the first fix. The video starts with the first sentence, which may be long before.
    file.seek(0)
    sentences = simple_mp4_parser.parse_mp4_data_first(file, [b"free", b"gps "]) or b""
    first, locked = BLACKVUE_STAMP.search(sentences), BLACKVUE_FIX.search(sentences)
    wait = (int(locked[1]) - int(first[1])) / 1000 if first and locked else 0
    return [EmbeddedFix(point.time + wait, point.epoch_time or nan, point.lat, point.lon) for point in info.gps or []]
