"""SQLite as a GeoPackage 1.2.

It is written in place, in transactions and without WAL, so that a GIS can have it open and it can be on a shared drive.
GDAL cannot write a layer and a plain table in one transaction.
"""

import sqlite3
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from rdd.errors import UserError

WAIT_SECONDS = 10
GEOMETRY = "geom"
SQL_TYPES = {int: "INTEGER", float: "REAL", str: "TEXT"}
GEOMETRY_TYPES = {"POINT": 1, "LINESTRING": 2, "MULTILINESTRING": 5}
# The signature, version 0, little-endian without an envelope, and the CRS.
GEOMETRY_HEADER = b"GP\0\1" + struct.pack("<i", 4326)
WGS_84 = (
    'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],PRIMEM["Greenwich",0],'
    'UNIT["degree",0.0174532925199433],AXIS["Latitude",NORTH],AXIS["Longitude",EAST],AUTHORITY["EPSG","4326"]]'
)
REQUIRED = (
    f"PRAGMA application_id = {int.from_bytes(b'GPKG')}",
    "PRAGMA user_version = 10200",
    """CREATE TABLE gpkg_spatial_ref_sys (srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY,
    organization TEXT NOT NULL, organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL,
    description TEXT)""",
    f"""INSERT INTO gpkg_spatial_ref_sys VALUES ('WGS 84', 4326, 'EPSG', 4326, '{WGS_84}', NULL),
    ('Undefined Cartesian', -1, 'NONE', -1, 'undefined', NULL),
    ('Undefined geographic', 0, 'NONE', 0, 'undefined', NULL)""",
    """CREATE TABLE gpkg_contents (table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL,
    identifier TEXT UNIQUE, description TEXT DEFAULT '',
    last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
    min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER REFERENCES gpkg_spatial_ref_sys(srs_id))""",
    """CREATE TABLE gpkg_geometry_columns (table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name),
    column_name TEXT NOT NULL, geometry_type_name TEXT NOT NULL,
    srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id), z TINYINT NOT NULL, m TINYINT NOT NULL,
    PRIMARY KEY (table_name, column_name))""",
)


@contextmanager
def transaction(path: Path, write: bool = False, shown: Path | None = None) -> Iterator[sqlite3.Connection]:
    """One transaction. With `write`, a missing file is created. `shown` is the path that messages name."""
    try:
        if not write:
            path.stat()
        # Even a reader must be able to write: it rolls back what a killed writer left.
        with closing(sqlite3.connect(path, WAIT_SECONDS, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            if write and not has_table(database, "gpkg_contents"):
                for statement in REQUIRED:
                    database.execute(statement)
            yield database
            database.execute("COMMIT")
    except sqlite3.Error as error:
        raise UserError(f"{shown or path} {_explain(error)}.") from error


def has_table(database: sqlite3.Connection, name: str) -> bool:
    return bool(database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]).fetchone())


def create_table(database: sqlite3.Connection, name: str, columns: Mapping[str, str], key: str = "fid") -> None:
    """`columns` has each one's SQL type. With GEOMETRY among them, it is a layer."""
    listed = ", ".join(f"{quoted(column)} {kind}" for column, kind in columns.items())
    database.execute(f"CREATE TABLE {name} ({key} INTEGER PRIMARY KEY NOT NULL, {listed})")
    kind, crs = ("features", 4326) if GEOMETRY in columns else ("attributes", None)
    contents = "INSERT INTO gpkg_contents (table_name, identifier, data_type, srs_id) VALUES (?, ?, ?, ?)"
    database.execute(contents, [name, name, kind, crs])
    if crs:
        insert(database, "gpkg_geometry_columns", None, [(name, GEOMETRY, columns[GEOMETRY], crs, 0, 0)])


def replace_table(database: sqlite3.Connection, name: str, columns: Mapping[str, str], rows: Iterable[Any]) -> None:
    """Replaces a table. Any index or count that a GIS has added is dropped too, since it would be out of date."""
    for table in (name, f"rtree_{name}_{GEOMETRY}"):
        database.execute(f"DROP TABLE IF EXISTS {table}")
    for table in ("gpkg_extensions", "gpkg_ogr_contents", "gpkg_geometry_columns", "gpkg_contents"):
        if has_table(database, table):
            database.execute(f"DELETE FROM {table} WHERE table_name = ?", [name])
    create_table(database, name, columns)
    insert(database, name, list(columns), rows)


def insert(database: sqlite3.Connection, name: str, columns: Sequence[str] | None, rows: Iterable[Any]) -> None:
    columns = columns or [row[1] for row in database.execute(f"PRAGMA table_info({name})")]
    listed, blanks = ", ".join(map(quoted, columns)), ", ".join("?" * len(columns))
    database.executemany(f"INSERT INTO {name} ({listed}) VALUES ({blanks})", rows)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def to_geometry(kind: str, coordinates: Any) -> bytes:
    return GEOMETRY_HEADER + _well_known(kind, coordinates)


def line_positions(geometry: bytes) -> np.ndarray:
    """The positions of a line that `to_geometry` made."""
    return np.frombuffer(geometry, "<f8", offset=len(GEOMETRY_HEADER) + 9).reshape(-1, 2)


def _well_known(kind: str, coordinates: Any) -> bytes:
    if kind == "POINT":
        return struct.pack("<BIdd", 1, GEOMETRY_TYPES[kind], *coordinates)
    head = struct.pack("<BII", 1, GEOMETRY_TYPES[kind], len(coordinates))
    if kind == "LINESTRING":
        return head + np.asarray(coordinates, "<f8").tobytes()
    return head + b"".join(_well_known("LINESTRING", part) for part in coordinates)


def _explain(error: sqlite3.Error) -> str:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return "is locked by another program: save your edits in the GIS or close it, and run again"
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return f"cannot be written or read ({error}): check that its disk is there and has room, and run again"
        case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
            return f"cannot be opened ({error}): check its permissions and its folder's"
    return f"is damaged, or is not a survey's ({error}): restore it from a copy"
