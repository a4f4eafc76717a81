"""The tables of record. Rows of the survey that this one is compared with are marked `earlier`.

Table                             A row is
runs                              one command's search of new footage, with its settings
sources                           a clip or a photo
observations, weak_observations   one damage as one pass saw it, over or under the score threshold
street_pictures                   a picture of the street, with its position
corrections                       one correction or rating, with its time
editions                          a value of the exports' column `survey`
numbers                           the observations that a defect's id stood for in an edition
routes                            a piece of filmed track, with each frame's reading of the surface
roads                             a line of the network
settings                          the format's version, or a remembered option
"""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rdd.errors import UserError
from rdd.survey.network.road import Road
from rdd.survey.records import (
    Correction,
    Edition,
    Field,
    FilmedRoute,
    Observation,
    RoadFile,
    Source,
    StreetPicture,
    Survey,
    SurveyRun,
    ancestry,
)
from rdd.survey.store.columns import Table
from rdd.survey.store.geopackage import create_table, has_table, replace_table

FORMAT = 3
EARLIER = {"earlier": "BOOLEAN"}
OF_RUN = EARLIER | {"run": "TEXT"}
# Each under the name of the run's list that it holds.
PARTS: dict[str, Table[Any]] = {
    "sources": Table("sources", Source, OF_RUN),
    "routes": Table("routes", FilmedRoute, OF_RUN),
    "observations": Table("observations", Observation, OF_RUN),
    "weak_observations": Table("weak_observations", Observation, OF_RUN),
    "street_pictures": Table("street_pictures", StreetPicture, OF_RUN),
}
RUNS: Table[SurveyRun] = Table("runs", SurveyRun, EARLIER, list(PARTS))
ROADS: Table[Road] = Table("roads", Road, {})
CORRECTIONS = EARLIER | {"time": "REAL", "value": "TEXT", "event": "TEXT", "field": "TEXT", "target": "TEXT"}
EDITIONS = EARLIER | {"id": "TEXT", "parent": "TEXT"}
NUMBERS = EARLIER | {"edition": "TEXT", "number": "INTEGER", "observations": "TEXT"}


def read_settings(database: sqlite3.Connection) -> dict[str, Any]:
    return {name: json.loads(value) for name, value in database.execute("SELECT name, value FROM settings")}


def write_settings(database: sqlite3.Connection, **values: object) -> None:
    held = read_settings(database) if has_table(database, "settings") else {}
    rows = [(name, json.dumps(value)) for name, value in (held | values).items()]
    replace_table(database, "settings", {"name": "TEXT", "value": "TEXT"}, rows)


def require_format(database: sqlite3.Connection, folder: Path) -> None:
    if read_settings(database).get("format", 0) > FORMAT:
        raise UserError(f"{folder} holds a survey from a later version of this program: upgrade rdd-yolo.")


def read_records(database: sqlite3.Connection) -> Survey:
    settings = read_settings(database)
    now, earlier = both = [Survey(edition=settings["edition"]), Survey(edition=settings["earlier_edition"])]
    runs: dict[object, SurveyRun] = {}
    for (is_earlier,), run in RUNS.read(database):
        both[is_earlier].runs.append(runs.setdefault((is_earlier, run.key), run))
    for name, table in PARTS.items():
        for owner, record in table.read(database):
            getattr(runs[owner], name).append(record)
    for is_earlier, *values in database.execute(f"SELECT {', '.join(CORRECTIONS)} FROM corrections ORDER BY fid"):
        both[is_earlier].corrections.append(_correction(*values))
    for is_earlier, key, parent in database.execute("SELECT earlier, id, parent FROM editions ORDER BY fid"):
        both[is_earlier].editions[key] = Edition(key, parent, {})
    for is_earlier, key, number, ids in database.execute(f"SELECT {', '.join(NUMBERS)} FROM numbers ORDER BY fid"):
        both[is_earlier].editions[key].defects[number] = ids.split()
    for each in both:
        numbered = {name for ids in each.numbered().values() for name in ids}
        if numbered != {seen.id for run in each.runs for seen in run.observations}:
            raise ValueError("its defect numbers do not match its observations")
    now.stretch_length, now.earlier = settings["stretch_length"], earlier if earlier.runs else None
    now.roads = [road for _, road in ROADS.read(database)] if settings["has_roads"] else None
    now.road_file = settings["road_file"] and RoadFile(**settings["road_file"])
    return now


def write_records(database: sqlite3.Connection, survey: Survey) -> None:
    both = list(enumerate([survey, survey.earlier or Survey()]))
    runs = [(is_earlier, run) for is_earlier, each in both for run in each.runs]
    RUNS.write(database, (([is_earlier], run) for is_earlier, run in runs))
    for name, table in PARTS.items():
        table.write(database, (([is_earlier, run.key], row) for is_earlier, run in runs for row in getattr(run, name)))
    ROADS.write(database, (([], road) for road in survey.roads or ()))

    editions = [(is_earlier, edition) for is_earlier, each in both for edition in each.editions.values()]
    replace_table(database, "editions", EDITIONS, ((is_earlier, e.id, e.parent) for is_earlier, e in editions))
    numbers = ((old, e.id, number, " ".join(ids)) for old, e in editions for number, ids in e.defects.items())
    replace_table(database, "numbers", NUMBERS, numbers)
    database.execute("CREATE INDEX numbers_by_number ON numbers (number)")

    if not has_table(database, "corrections"):
        create_table(database, "corrections", CORRECTIONS)
        database.execute("CREATE UNIQUE INDEX corrections_once ON corrections (target, event, earlier)")
    database.execute("DELETE FROM corrections WHERE earlier")
    for is_earlier, each in both:
        add_corrections(database, each.corrections, bool(is_earlier))
    write_settings(
        database,
        format=FORMAT,
        edition=survey.edition,
        earlier_edition=survey.earlier and survey.earlier.edition,
        stretch_length=survey.stretch_length,
        has_roads=survey.roads is not None,
        road_file=survey.road_file and asdict(survey.road_file),
    )


def add_corrections(database: sqlite3.Connection, corrections: Iterable[Correction], earlier: bool = False) -> None:
    """Adds corrections. One that is already stored keeps the time at which it was first applied."""
    database.executemany(
        f"INSERT INTO corrections ({', '.join(CORRECTIONS)}) VALUES (?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (target, event, earlier) DO UPDATE SET time = min(time, excluded.time)",
        ((earlier, *correction) for correction in corrections),
    )


class Lookup:
    """The queries for applying corrections, without reading the whole survey."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.edition: str = read_settings(database)["edition"]
        self.parents: dict[str, str | None] = dict(
            database.execute("SELECT id, parent FROM editions WHERE NOT earlier")
        )
        listed = database.execute("SELECT classes FROM runs WHERE NOT earlier")
        self.classes = list(dict.fromkeys(name for (names,) in listed for name in json.loads(names)))

    def observations(self, edition: str, number: int) -> list[str]:
        """The ids of the observations that a defect's number had in an edition."""
        query = "SELECT edition, observations FROM numbers WHERE number = ? AND NOT earlier"
        found = dict(self._database.execute(query, [number]))
        return next((found[key].split() for key in ancestry(edition, self.parents) if key in found), [])

    def corrections(self, target: str, field: Field) -> list[Correction]:
        query = (
            "SELECT time, value, event, field, target FROM corrections WHERE target = ? AND field = ? AND NOT earlier"
        )
        return [_correction(*row) for row in self._database.execute(query, [target, field])]


def _correction(time: float, value: str, event: str, field: str, target: str) -> Correction:
    return Correction(time, value, event, Field(field), target)
