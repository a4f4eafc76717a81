"""Defects, stretches, streets and roads as GeoJSON features (RFC 7946)."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np

from rdd.classes import DESCRIPTIONS, canonical_name
from rdd.survey.analysis.analysing import PlacedPicture
from rdd.survey.analysis.defects import Defect
from rdd.survey.analysis.hand_ratings import write_line
from rdd.survey.analysis.streets import Street
from rdd.survey.analysis.stretches import Stretch
from rdd.survey.exports.revisions import write_revision
from rdd.survey.gps.fixes import split
from rdd.survey.network.road import Road
from rdd.survey.records import Status
from rdd.survey.times import format_time

Feature = dict[str, Any]
# The fields of each kind of feature, in the order of its table.
DEFECT_FIELDS: dict[str, type] = {
    **{"id": int, "class": str, "description": str, "score": float, "camera_latitude": float},
    **{"camera_longitude": float, "stretch": str, "time": str, "source": str, "video_time": float, "sightings": int},
    **{"picture": str, "passes": int, "street": str, "road_id": str, "chainage_m": float, "length_m": float},
    **{"area_m2": float, "size": str, "weight": float, "change": str, "status": str, "detected_class": str},
    **{"street_id": str, "revision": str, "side": str, "from_m": float, "to_m": float, "frame": str},
}
STRETCH_FIELDS: dict[str, type] = {
    **{"id": str, "street": str, "road_id": str, "direction": str, "route": int, "from_m": float, "to_m": float},
    **{"length_m": float, "condition": str, "score": float, "earlier_score": float, "rank": int, "defects": int},
    **{"seen_m": float, "street_id": str, "road_class": str, "width_m": float, "cracked_percent": float},
    **{"potholes": float, "basis": str, "reason": str, "trend": str, "score_change": float, "line": str},
}
STREET_FIELDS: dict[str, type] = {
    **{"rank": int, "street": str, "length_m": float, "driven_m": float, "defects": int, "score": float},
    **{"earlier_score": float, "score_change": float, "compared_m": float},
    **{"street_id": str, "starts_at": str, "start_latitude": float, "start_longitude": float},
    **{"cracked_percent": float, "condition": str, "trend": str},
}


@cache
def describe(class_name: str) -> str:
    return DESCRIPTIONS.get(canonical_name(class_name), class_name)


def defect_feature(defect: Defect, stretch: Stretch | None) -> Feature:
    best, passes, size = defect.best.observation, defect.passes, defect.measure
    start, end = (round(metres, 1) for metres in ends) if (ends := defect.chainages) else (None, None)
    corrected_at = max((each.time for each in defect.corrected.values()), default=0)
    properties = {
        "id": defect.number,
        "class": defect.name,
        "description": describe(defect.name),
        "score": max(spot.observation.score for spot in defect.accepted),
        "camera_latitude": best.camera and best.camera[1],
        "camera_longitude": best.camera and best.camera[0],
        "stretch": stretch and stretch.id,
        "time": None if best.time is None else format_time(best.time, "milliseconds"),
        "source": best.source,
        "video_time": best.video_time,
        "sightings": sum(spot.observation.sightings for spot in passes),
        "picture": best.picture,
        "passes": len(passes),
        **_road_names(defect.road),
        "chainage_m": None if defect.chainage is None else round(defect.chainage, 1),
        "length_m": size.length_m,
        "area_m2": size.area_m2,
        "size": size.size,
        "weight": size.weight,
        "change": defect.change,
        "status": None if defect.status is Status.OPEN else defect.status,
        "detected_class": best.name,
        "revision": write_revision(defect.status, defect.name, corrected_at),
        "side": defect.side,
        "from_m": start,
        "to_m": end,
        "frame": best.frame or None,
        "box": list(best.box),
        "picture_box": best.picture_box and list(best.picture_box),
    }
    return _feature(defect.position and {"type": "Point", "coordinates": defect.position}, properties)


def stretch_feature(stretch: Stretch, rank: int | None, classes: Sequence[str]) -> Feature:
    road, (start, end), score = stretch.way.road, stretch.chainages, stretch.score
    line = stretch.line
    counts = Counter(defect.name for defect in stretch.open_defects)
    properties = {
        "id": stretch.id,
        "route": stretch.route_number,
        "from_m": round(start, 1),
        "to_m": round(end, 1),
        "length_m": round(end - start, 1),
        "seen_m": round(stretch.seen_m, 1),
        "condition": stretch.condition,
        "score": score,
        "rank": rank,
        "defects": None if score is None else counts.total(),
        **_road_names(road),
        "direction": road and ("forward" if stretch.way.forward else "backward"),
        "road_class": road and road.road_class,
        "width_m": road and road.width_m,
        "earlier_score": stretch.earlier_score,
        "cracked_percent": stretch.cracked_percent,
        "potholes": stretch.potholes,
        "basis": stretch.basis,
        "reason": stretch.reason,
        "trend": stretch.trend,
        "score_change": stretch.score_change,
        "line": write_line(line),
    } | {f"count_{name}": None if score is None else counts[name] for name in classes}
    return _feature(line_geometry(line), properties)


def street_feature(street: Street, rank: int | None) -> Feature:
    longitude, latitude, junction = street.start or (None, None, None)
    properties = {
        "rank": rank,
        "street": street.name,
        "length_m": round(sum(road.length for road in street.driven), 1),
        "driven_m": round(sum(street.driven.values()), 1),
        "defects": sum(len(stretch.open_defects) for stretch in street.stretches) if street.stretches else None,
        "score": street.score,
        "earlier_score": street.earlier_score,
        "score_change": street.score_change,
        "compared_m": round(sum(stretch.compared_m for stretch in street.cut), 1) or None,
        "street_id": street.id,
        "starts_at": junction,
        "start_latitude": latitude,
        "start_longitude": longitude,
        "cracked_percent": street.cracked_percent,
        "condition": street.condition if any(street.driven.values()) else None,
        "trend": street.trend,
    }
    parts = [part for road in street.driven for part in parts_of(line_geometry(road.positions))]
    return _feature({"type": "MultiLineString", "coordinates": parts}, properties)


def picture_row(placed: PlacedPicture) -> dict[str, Any]:
    picture = placed.picture
    return {
        "stretch": placed.stretch.id,
        "chainage_m": round(placed.chainage, 1),
        "position": picture.camera and list(picture.camera),
        "time": None if picture.time is None else format_time(picture.time),
        "picture": picture.picture,
        "cracked_picture": picture.cracked_picture,
        "cracked_percent": picture.cracked_percent,
        "visibility": picture.visibility,
    }


def road_feature(road: Road, driven: float) -> Feature:
    names = _road_names(road) | {"street": road.street if driven else road.name}
    return _feature(
        line_geometry(road.positions), names | {"length_m": round(road.length, 1), "driven_m": round(driven, 1)}
    )


def parts_of(line: dict[str, Any]) -> list[Any]:
    return [line["coordinates"]] if line["type"] == "LineString" else line["coordinates"]


def _feature(geometry: object, properties: dict[str, Any]) -> Feature:
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _road_names(road: Road | None) -> dict[str, Any]:
    return {"street": road and road.street, "street_id": road and road.street_id, "road_id": road and road.id}


def line_geometry(positions: np.ndarray) -> dict[str, Any]:
    """A line that crosses the antimeridian is cut there, or maps would draw it around the world."""
    if np.ptp(positions[:, 0]) <= 180:
        return {"type": "LineString", "coordinates": positions.tolist()}
    parts = [positions[run].tolist() for run in split(np.abs(np.diff(positions[:, 0])) > 180)]
    for before, after in pairwise(parts):
        (longitude, latitude), next_latitude = before[-1], after[0][1]
        edge, middle = float(np.copysign(180, longitude)), round((latitude + next_latitude) / 2, 7)
        before.append([edge, middle])
        after.insert(0, [-edge, middle])
    return {"type": "MultiLineString", "coordinates": parts}
