"""Updates a survey's roads, and each route's match to them, when drives are added."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy  # which loads each part, slowly, at its first use

from rdd.errors import UserError
from rdd.survey.gps.fixes import to_points
from rdd.survey.network.matching import match_routes
from rdd.survey.records import RoadFile, Survey, SurveyRun

# A survey holds the roads within a kilometre of its drives, so a drive this near to them needs no others.
HELD_METRES = 900


@dataclass(frozen=True)
class GivenRoads:
    path: Path
    name_column: str | None = None
    id_column: str | None = None


def positions_of(runs: Sequence[SurveyRun]) -> np.ndarray:
    """A sample of the runs' positions, dense enough to find the roads nearby."""
    on_routes = [route.positions[::10] for run in runs for route in run.routes]
    lone = [each.camera for run in runs for each in run.observations if each.camera and each.route is None]
    return np.vstack([*on_routes, np.reshape(lone, (-1, 2))])


def update_roads(survey: Survey, folder: Path, given: GivenRoads | None, covered: np.ndarray) -> None:
    """Reads the roads again if needed, and matches new routes. `covered` are the positions of the last reading."""
    stored, positions = survey.road_file, positions_of(survey.all_runs)
    routes = [route for run in survey.all_runs for route in run.routes]
    has_grown = not np.array_equal(positions, covered)
    if not given and has_grown and stored and (folder.resolve() / stored.path).is_file():
        given = GivenRoads(folder.resolve() / stored.path, stored.name_column, stored.id_column)
    if given:
        from rdd.survey.network.reading import read_roads  # GDAL is slow to load

        survey.roads = read_roads(given.path, given.name_column, given.id_column, positions)
        survey.road_file = _describe(given, folder)
        if survey.road_file != stored:
            for route in routes:
                route.legs = None
    elif survey.roads is not None and has_grown and not _is_within(positions, covered):
        raise UserError(
            f"A drive goes beyond the roads that {folder} holds, and their file was not found: "
            "repeat the command with --roads. Nothing is searched twice."
        )
    match_new_routes(survey)


def match_new_routes(survey: Survey) -> None:
    keys = {road.key for road in survey.roads or ()}
    routes = [route for run in survey.all_runs for route in run.routes]
    new = [route for route in routes if route.legs is None or not all(leg[0] in keys for leg in route.legs)]
    if survey.roads and new:
        for route, legs in zip(new, match_routes(survey.roads, [each.route() for each in new]), strict=True):
            route.legs = [
                (leg.road.key, bool(leg.forward), np.round(leg.metres, 2).tolist(), np.round(leg.shares, 7).tolist())
                for leg in legs
            ]
    else:
        for route in new:
            route.legs = None


def _describe(given: GivenRoads, folder: Path) -> RoadFile:
    """The road file's record. A relative path survives moving both, and keeps the user's folders private."""
    path = str(given.path.resolve())
    with suppress(ValueError):  # on another drive
        path = os.path.relpath(path, folder.resolve())
    state = given.path.stat()
    return RoadFile(Path(path).as_posix(), given.name_column, given.id_column, f"{state.st_size} {state.st_mtime_ns}")


def _is_within(positions: np.ndarray, covered: np.ndarray) -> bool:
    if not (len(positions) and len(covered)):
        return not len(positions)
    new, old = (to_points(each[:, 1], each[:, 0]) for each in (positions, covered))
    return bool(scipy.spatial.KDTree(old).query(new)[0].max() <= HELD_METRES)
