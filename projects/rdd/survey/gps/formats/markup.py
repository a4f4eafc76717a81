"""GPX and TCX. They are read point by point, since gpxpy and tcxreader refuse a whole file for one bad value."""

from datetime import datetime

from lxml import etree

from rdd.survey.gps.log import PLANNED_ROUTE, BrokenLog, GpsLog
from rdd.survey.times import to_seconds


def read_markup(text: str) -> GpsLog:
    # A logger whose battery ran out leaves its tags open.
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, recover=True)
    root = etree.fromstring(text.strip().encode(), parser)
    if root is None or root.tag.rpartition("}")[2] not in ("gpx", "TrainingCenterDatabase"):
        raise BrokenLog("is XML, but neither GPX nor TCX: export the track as GPX")
    if root.find("{*}Courses/{*}Course") is not None and root.find("{*}Activities/{*}Activity") is None:
        raise BrokenLog(PLANNED_ROUTE)
    log = GpsLog(damaged=any(error.level_name == "FATAL" for error in parser.error_log))
    etree.strip_elements(root, "{*}Courses")
    for point in root.iter("{*}trkpt", "{*}Trackpoint"):
        if point.findtext("{*}fix") == "none":
            continue
        try:
            moment = datetime.fromisoformat((point.findtext("{*}time") or point.findtext("{*}Time", "")).strip())
            latitude = point.get("lat") or point.findtext("{*}Position/{*}LatitudeDegrees", "")
            longitude = point.get("lon") or point.findtext("{*}Position/{*}LongitudeDegrees", "")
            log.rows.append((to_seconds(moment), float(latitude), float(longitude)))
            log.without_zone |= not moment.tzinfo
        except ValueError:
            log.bad_points += 1
    if log.bad_points and not log.rows:
        raise BrokenLog("has no point with a position and a time like 2025-03-14T07:00:00Z: export it with its times")
    return log
