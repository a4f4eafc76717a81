"""Defects, stretches and roads as GeoJSON features."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from pyproj import Geod

from rdd.classes import DESCRIPTIONS, canonical_name
from rdd.survey.gps.fixes import split, to_degrees
from rdd.survey.roads.findings import Road
from rdd.survey.roads.lanes import Lanes
from rdd.survey.roads.merging import Damage
from rdd.survey.roads.stretches import Stretch
from rdd.survey.times import format_time

Feature = dict[str, Any]
EARTH = Geod(ellps="WGS84")


@cache
def describe(class_name: str) -> str:
    return DESCRIPTIONS.get(canonical_name(class_name), class_name)


def defect_feature(damage: Damage, stretch: Stretch | None, lanes: Lanes) -> Feature:
    best, finds, size = damage.best.find, [spot.find for spot in damage.spots], damage.measure
    position = _mean([find.position for find in finds if find.position] or [f.camera for f in finds if f.camera])
    road, chainage = None, 0.0
    if place := damage.place():
        road, chainage = place[0].road, place[0].chainage(place[1])
    elif position and (nearest := lanes.nearest_road(position)):
        road, chainage = nearest
    properties = {
        "id": damage.number,
        "class": damage.name,
        "description": describe(damage.name),
        "score": max(find.score for find in finds),
        "camera_latitude": best.camera and best.camera[1],
        "camera_longitude": best.camera and best.camera[0],
        "stretch": stretch and stretch.id,
        "time": None if best.time is None else format_time(best.time, "milliseconds"),
        "source": best.source,
        "video_time": best.video_time,
        "sightings": sum(find.sightings for find in finds),
        "picture": best.picture,
        "passes": len(finds),
        **_road_names(road),
        "chainage_m": road and round(chainage, 1),
        "length_m": size.length_m,
        "area_m2": size.area_m2,
        "size": size.size,
        "weight": size.weight,
        "change": damage.change,
        "status": damage.status,
        "detected_class": best.name,
    }
    return _feature(position and {"type": "Point", "coordinates": position}, properties)


def stretch_feature(stretch: Stretch, rank: int | None, classes: Sequence[str]) -> Feature:
    lane, seen = stretch.lane, stretch.score is not None
    start, end = sorted(map(lane.chainage, (stretch.start, stretch.end)))
    properties = {
        "id": stretch.id,
        "route": stretch.route_number,
        "from_m": round(abs(start), 1),
        "to_m": round(end, 1),
        "length_m": round(end - start, 1),
        "condition": stretch.condition,
        "score": stretch.score,
        "rank": rank,
        "defects": stretch.counts.total() if seen else None,
        **_road_names(lane.road),
        "direction": lane.road and ("forward" if lane.forward else "backward"),
        "earlier_score": stretch.earlier_score,
    } | {f"count_{name}": stretch.counts[name] if seen else None for name in classes}
    return _feature(_line(to_degrees(lane.line.part(stretch.start, stretch.end).points)), properties)


def road_feature(road: Road, driven: float) -> Feature:
    length = round(EARTH.line_length(*road.positions.T), 1)
    names = {"street": road.street if driven else road.name, "road_id": road.id}
    return _feature(_line(road.positions), names | {"length_m": length, "driven_m": round(driven, 1)})


def _feature(geometry: object, properties: dict[str, Any]) -> Feature:
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _road_names(road: Road | None) -> dict[str, Any]:
    return {"street": road and road.street, "road_id": road and road.id}


def _mean(positions: Sequence[Sequence[float]]) -> list[float] | None:
    """Several passes average their GPS errors out. Those beyond the antimeridian are left aside."""
    near = [position for position in positions if abs(position[0] - positions[0][0]) < 180]
    return [round(sum(axis) / len(near), 7) for axis in zip(*near, strict=True)] or None


def _line(positions: np.ndarray) -> dict[str, Any]:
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
