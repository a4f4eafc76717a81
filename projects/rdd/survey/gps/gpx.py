"""Reading a GPX track."""

from pathlib import Path

import gpxpy
from gpxpy.gpx import GPXException
from lxml import etree

from rdd.errors import UserError
from rdd.survey.times import to_seconds


def read_gpx(path: Path) -> list[tuple[float, float, float]]:
    """Time, latitude and longitude of each track point that has a time and a fix."""
    try:
        # gpxpy takes every file for UTF-8, whatever it declares.
        root = etree.fromstring(path.read_bytes(), etree.XMLParser(resolve_entities=False))
        document = gpxpy.parse(etree.tostring(root, encoding="unicode"))
    except OSError as error:
        raise UserError(f"--gpx {path} cannot be opened ({error.strerror}): check the path.") from error
    except (etree.XMLSyntaxError, GPXException, ValueError) as error:
        raise UserError(f"{path} is not valid GPX ({error}): export the track again.") from error
    points = list(document.walk(only_points=True))
    if not points:
        raise UserError(f"{path} has no track points: export the recorded track, not a route or waypoints.")
    if not any(point.time for point in points):
        raise UserError(f"{path} has no times like 2025-03-14T07:00:00Z: export the track with its timestamps.")
    return [
        (to_seconds(point.time), point.latitude, point.longitude)
        for point in points
        if point.time and point.type_of_gpx_fix != "none"
    ]
