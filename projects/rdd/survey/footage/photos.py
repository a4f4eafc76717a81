"""Photos, and when and where each was taken."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from lxml import etree
from PIL.ExifTags import GPS, IFD, Base

from rdd.io.images import read_exif
from rdd.survey.footage.time_source import TimeSource
from rdd.survey.gps.fixes import Fixes, is_position, step_lengths, to_points
from rdd.survey.gps.track import DRIFT_METRES, Place, Track
from rdd.survey.times import format_duration, to_seconds

# Photos further apart than this are not joined by a line: the road between them is unknown.
MAX_LINK_METRES = 50
# The speed in m/s that is assumed between photos without a time, or with a pause between them.
NOMINAL_SPEED = 5
BROKEN_TAG = (KeyError, ValueError, TypeError, ZeroDivisionError)
# A GPS stamp is the time of the last fix, in whole seconds. A fresh one lags the photo by at most this.
STAMP_LAG_SECONDS = 2.5
STALE_SECONDS = 30
# 46,18.75N or 46,18,45N in the EXIF schema, and +46.3125 in DJI's.
XMP_ANGLE = re.compile(r"([-+]?)([\d.,]+) ?([NSEW]?)")


@dataclass(eq=False)
class Photo:
    """`camera_time` is what the camera's clock showed, and `gps_time` the stamp of the fix that gave the place."""

    path: Path
    place: Place | None
    gps_time: float | None
    time: float | None
    time_source: TimeSource | None
    camera_time: float | None = None
    zoned: bool = False


def read_photo(path: Path) -> Photo:
    tags: Mapping[int, Any] = read_exif(path)
    gps = tags[IFD.GPSInfo]
    photo = Photo(path, _place(gps) or _place_in_xmp(tags[Base.XMLPacket], gps), None, None, None)
    if photo.place:
        with suppress(*BROKEN_TAG, OverflowError):
            day = to_seconds(datetime.strptime(_text(gps[GPS.GPSDateStamp]).replace("-", ":"), "%Y:%m:%d"))
            photo.gps_time = day + round(3600 * _sexagesimal(gps[GPS.GPSTimeStamp]) * 1000) / 1000
    with suppress(*BROKEN_TAG):
        moment = datetime.strptime(_text(tags[Base.DateTimeOriginal]), "%Y:%m:%d %H:%M:%S")
        with suppress(*BROKEN_TAG):
            moment = moment.replace(tzinfo=datetime.strptime(_text(tags[Base.OffsetTimeOriginal]), "%z").tzinfo)
        photo.time_source = TimeSource.CAMERA_CLOCK if moment.tzinfo else TimeSource.CAMERA_CLOCK_AS_UTC
        photo.time = to_seconds(moment)
        photo.time += float("0." + _text(tags[Base.SubsecTimeOriginal]))
    photo.camera_time, photo.zoned = photo.time, photo.time_source is TimeSource.CAMERA_CLOCK
    return photo


def set_clock_by_gps(photos: Sequence[Photo]) -> list[str]:
    """Sets one camera's clock by its fresh GPS stamps, and drops the positions with stale ones. Returns notes."""
    error, speed, stale = _clock_error(photos), _usual_speed(photos), 0
    for photo in photos:
        if photo.time is not None and error is not None:
            photo.time += error
        age = None if photo.time is None or photo.gps_time is None else photo.time - photo.gps_time
        if photo.gps_time and (age is None or _clock_was_reset(age, photo)):
            photo.time, photo.time_source = photo.gps_time, TimeSource.GPS
            continue
        if age and (age > STALE_SECONDS or (age > STAMP_LAG_SECONDS and age * speed > DRIFT_METRES)):
            photo.place, stale = None, stale + 1
        if photo.time is not None and error is not None:
            photo.time_source = TimeSource.GPS
    notes = []
    if stale:
        notes.append(
            f"The geotags of {stale} photos are stale: their GPS stamps are older than the camera's clock. "
            "They were dropped. To place those photos by their time, add a --track."
        )
    if error and abs(error) > STALE_SECONDS and any(p.gps_time and p.zoned for p in photos):
        notes.append(f"The camera's clock and its GPS stamps disagree by {format_duration(abs(error))}: check it.")
    return notes


def _clock_error(photos: Sequence[Photo]) -> float | None:
    """The seconds to add to the camera's clock, or None to leave it as it is."""
    # Of the photos that share a stamp, the first was closest to the fix.
    freshest: dict[float, float] = {}
    for photo in photos:
        if photo.gps_time and photo.time:
            freshest[photo.gps_time] = max(photo.gps_time - photo.time, freshest.get(photo.gps_time, -np.inf))
    if not freshest:
        return None
    errors = np.sort(list(freshest.values()))
    agreeing = np.searchsorted(errors, errors, "right") - np.searchsorted(errors, errors - STAMP_LAG_SECONDS)
    best = len(errors) - 1 - int(agreeing[::-1].argmax())
    error = float(np.median(errors[best + 1 - agreeing[best] : best + 1]))
    # A clock with a time zone is usually a phone's, and right. Earlier stamps count only if they cannot be stale.
    may_be_stale = error >= -STAMP_LAG_SECONDS or agreeing[best] < 2 or errors[-1] >= -STAMP_LAG_SECONDS
    return None if error <= 0 and may_be_stale and any(p.gps_time and p.zoned for p in photos) else error


def _clock_was_reset(age: float, photo: Photo) -> bool:
    """Whether the clock was changed: the stamp is ahead of it, or behind it by exactly a time zone."""
    other_zone = not photo.zoned and age > 1700 and abs(age - 1800 * round(age / 1800)) < STALE_SECONDS
    return age < -STALE_SECONDS or other_zone


def _usual_speed(photos: Sequence[Photo]) -> float:
    fixes = sorted({photo.gps_time: photo.place for photo in photos if photo.gps_time and photo.place}.items())
    speeds = [here.straight_to(there) / (later - earlier) for (earlier, here), (later, there) in pairwise(fixes)]
    return median(speeds or [0])


def drop_wrong_positions(photos: Sequence[Photo]) -> int:
    """Removes jumps and stale positions from photos that are in order of time. Returns how many."""
    known = [
        (photo, (photo.time, photo.place.latitude, photo.place.longitude))
        for photo in photos
        if photo.time and photo.place
    ]
    wrong = np.flatnonzero(~Fixes.from_rows(row for _, row in known).inlier_mask())
    for index in wrong:
        known[index][0].place = None
    return len(wrong)


def track_through(photos: Sequence[Photo]) -> Track:
    """The track through the photos' own positions. Each photo keeps its position, and gets its metres along it."""
    placed = [(photo, photo.place) for photo in photos if photo.place]
    points = to_points(*np.array([(place.latitude, place.longitude) for _, place in placed]).reshape(-1, 2).T)
    metres, max_gap = step_lengths(points), MAX_LINK_METRES / NOMINAL_SPEED
    seconds = np.diff([photo.time or np.nan for photo, _ in placed])
    seconds = np.where((seconds > 0) & (seconds <= max_gap), seconds, np.maximum(metres / NOMINAL_SPEED, 0.1))
    times = np.r_[0, np.where(metres > MAX_LINK_METRES, 2 * max_gap, seconds).cumsum()][: len(placed)]
    track = Track(Fixes(times, points), max_gap, cut_corners=True)
    for (photo, place), time in zip(placed, times, strict=True):
        if along := track.locate(time):
            photo.place = replace(place, route=along.route, metres=along.metres)
    return track


def _place(gps: Mapping[int, Any]) -> Place | None:
    with suppress(*BROKEN_TAG):
        latitude, longitude = _sexagesimal(gps[GPS.GPSLatitude]), _sexagesimal(gps[GPS.GPSLongitude])
        latitude *= {"N": 1, "S": -1}[_text(gps[GPS.GPSLatitudeRef])[:1].upper()]
        longitude *= {"E": 1, "W": -1}[_text(gps[GPS.GPSLongitudeRef])[:1].upper()]
        if is_position(latitude, longitude) and gps.get(GPS.GPSStatus) != "V":  # V: the receiver had no lock
            return Place(round(longitude, 7), round(latitude, 7))
    return None


def _place_in_xmp(packet: bytes | None, gps: Mapping[int, Any]) -> Place | None:
    if not isinstance(packet, bytes) or gps.get(GPS.GPSStatus) == "V":
        return None
    with suppress(*BROKEN_TAG, AttributeError, etree.XMLSyntaxError):
        root = etree.fromstring(packet.strip(b"\0 \n"), etree.XMLParser(resolve_entities=False, recover=True))
        # A value may be an attribute or an element. Deeper ones, such as the place shown, are not the camera's.
        values = {}
        for description in root.xpath("//*[local-name() = 'RDF']/*"):
            for name, value in [
                *description.items(),
                *((child.tag, child.text) for child in description.iterfind("*")),
            ]:
                values[name.rpartition("}")[2].lower().replace("longtitude", "longitude")] = value
        latitude, longitude = (
            _xmp_angle(values[name] + values.get(f"{name}ref", "")[:1]) for name in ("gpslatitude", "gpslongitude")
        )
        if is_position(latitude, longitude) and values.get("gpsstatus") not in ("V", "Invalid"):
            return Place(round(longitude, 7), round(latitude, 7))
    return None


def _xmp_angle(text: str) -> float:
    if not (found := XMP_ANGLE.match(text.strip())):
        raise ValueError(text)
    angle = _sexagesimal([float(part) for part in found[2].split(",")])
    return -angle if found[1] == "-" or found[3] in ("S", "W") else angle


def _sexagesimal(parts: Sequence[float]) -> float:
    return sum(float(part) / 60**index for index, part in enumerate(parts))


def _text(tag: object) -> str:
    return str(tag).strip("\0 ")
