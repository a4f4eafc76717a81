"""Photos, and when and where each was taken."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from PIL.ExifTags import GPS, IFD, Base

from rdd.io.images import read_exif
from rdd.survey.footage.clips import CAMERA_CLOCK, CAMERA_CLOCK_AS_UTC, GPS_TIME
from rdd.survey.gps.fixes import Fixes, is_position, step_lengths, to_points
from rdd.survey.gps.track import Place, Track
from rdd.survey.times import to_seconds

# Photos further apart than this are not joined by a line: the road between them is unknown.
MAX_LINK_METRES = 50
# Stands in for the time between photos that have none, or between which the photographer paused.
NOMINAL_SPEED = 5
BROKEN_TAG = (KeyError, ValueError, TypeError, ZeroDivisionError)


@dataclass(eq=False)
class Photo:
    path: Path
    place: Place | None
    gps_time: float | None
    time: float | None
    time_source: str


def read_photo(path: Path) -> Photo:
    tags: Mapping[int, Any] = read_exif(path)
    gps = tags[IFD.GPSInfo]
    photo = Photo(path, _place(gps), None, None, "")
    if photo.place:
        with suppress(*BROKEN_TAG, OverflowError):
            day = to_seconds(datetime.strptime(_text(gps[GPS.GPSDateStamp]).replace("-", ":"), "%Y:%m:%d"))
            photo.gps_time = day + round(3600 * _sexagesimal(gps[GPS.GPSTimeStamp]) * 1000) / 1000
    with suppress(*BROKEN_TAG):
        moment = datetime.strptime(_text(tags[Base.DateTimeOriginal]), "%Y:%m:%d %H:%M:%S")
        with suppress(*BROKEN_TAG):
            moment = moment.replace(tzinfo=datetime.strptime(_text(tags[Base.OffsetTimeOriginal]), "%z").tzinfo)
        photo.time, photo.time_source = to_seconds(moment), CAMERA_CLOCK if moment.tzinfo else CAMERA_CLOCK_AS_UTC
        photo.time += float("0." + _text(tags[Base.SubsecTimeOriginal]))
    return photo


def prefer_gps_time(photos: Sequence[Photo]) -> None:
    """Sets one camera's clock by GPS. A photo's own GPS stamp is that of the last fix, which may be seconds old."""
    errors = [photo.gps_time - photo.time for photo in photos if photo.gps_time and photo.time]
    usual_error = median(errors) if errors else None
    for photo in photos:
        corrected = photo.time + usual_error if photo.time and usual_error is not None else None
        # A photo that disagrees by minutes had its clock set differently.
        if photo.gps_time and (corrected is None or abs(corrected - photo.gps_time) > 300):
            corrected = photo.gps_time
        if corrected:
            photo.time, photo.time_source = corrected, GPS_TIME


def drop_wrong_positions(photos: Sequence[Photo]) -> int:
    """Takes jumps and stale positions from photos that are in order of time, and counts them."""
    known = [
        (photo, (photo.time, photo.place.latitude, photo.place.longitude))
        for photo in photos
        if photo.time and photo.place
    ]
    wrong = np.flatnonzero(~Fixes.from_rows(row for _, row in known).believable())
    for index in wrong:
        known[index][0].place = None
    return len(wrong)


def track_through(photos: Sequence[Photo]) -> Track:
    """The line through the photos' own positions. Each photo keeps its position, and learns its way along the line."""
    placed = [(photo, photo.place) for photo in photos if photo.place]
    points = to_points(*np.array([(place.latitude, place.longitude) for _, place in placed]).reshape(-1, 2).T)
    metres, max_gap = step_lengths(points), MAX_LINK_METRES / NOMINAL_SPEED
    seconds = np.diff([photo.time or np.nan for photo, _ in placed])
    seconds = np.where((seconds > 0) & (seconds <= max_gap), seconds, np.maximum(metres / NOMINAL_SPEED, 0.1))
    times = np.r_[0, np.where(metres > MAX_LINK_METRES, 2 * max_gap, seconds).cumsum()][: len(placed)]
    track = Track(Fixes(times, points), max_gap)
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


def _sexagesimal(parts: Sequence[float]) -> float:
    return sum(float(part) / 60**index for index, part in enumerate(parts))


def _text(tag: object) -> str:
    return str(tag).strip("\0 ")
