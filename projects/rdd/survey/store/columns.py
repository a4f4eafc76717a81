"""A dataclass's fields as a table's columns."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from types import NoneType
from typing import Any, Generic, TypeVar, get_args

import numpy as np

from rdd.survey.records import Readings, Side, Visibility
from rdd.survey.store.geopackage import GEOMETRY, line_positions, quoted, replace_table, to_geometry

Record = TypeVar("Record")
Convert = Callable[[Any], Any] | None
AS_JSON: tuple[str, Convert, Convert] = "TEXT", json.JSONEncoder(separators=(",", ":")).encode, json.loads
# The SQL type, and what turns a value into that and back.
KINDS: dict[object, tuple[str, Convert, Convert]] = {
    str: ("TEXT", None, None),
    int: ("INTEGER", None, None),
    float: ("REAL", None, None),
    bytes: ("BLOB", None, None),
    bool: ("BOOLEAN", int, bool),
    np.ndarray: ("LINESTRING", lambda positions: to_geometry("LINESTRING", positions), line_positions),
    Readings: (
        "BLOB",
        lambda rows: rows.astype("<f4").tobytes(),
        lambda blob: np.frombuffer(blob, "<f4").reshape(-1, 3),
    ),
    Side: ("TEXT", str, Side),
    Visibility: ("TEXT", str, Visibility),
}


class Table(Generic[Record]):
    """The table of a dataclass. Rows start with the `owner` columns. Fields that are `apart` have no column."""

    def __init__(self, name: str, record: Any, owner: dict[str, str], apart: Sequence[str] = ()) -> None:
        self.name, self._record, self._owner, self._apart = name, record, owner, apart
        self._kinds = {each.name: _kind(each.type) for each in fields(record) if each.init and each.name not in apart}
        self._columns = {GEOMETRY if sql == "LINESTRING" else name: sql for name, (sql, _, _) in self._kinds.items()}

    def write(self, database: sqlite3.Connection, rows: Iterable[tuple[Sequence[object], Record]]) -> None:
        encoders = [(name, encode) for name, (_, encode, _) in self._kinds.items()]

        def cells(owner: Sequence[object], record: Record) -> list[object]:
            values = ((getattr(record, name), encode) for name, encode in encoders)
            return [*owner, *(encode(value) if encode and value is not None else value for value, encode in values)]

        replace_table(database, self.name, self._owner | self._columns, (cells(*row) for row in rows))

    def read(self, database: sqlite3.Connection) -> Iterator[tuple[tuple[Any, ...], Record]]:
        listed, count = ", ".join(f"t.{quoted(name)}" for name in self._owner | self._columns), len(self._owner)
        decoders = [(name, decode) for name, (_, _, decode) in self._kinds.items()]
        for row in database.execute(f"SELECT {listed} FROM {self.name} t ORDER BY fid"):
            values = {
                name: decode(value) if decode and value is not None else value
                for (name, decode), value in zip(decoders, row[count:], strict=True)
            }
            yield row[:count], self._record(**values, **{name: [] for name in self._apart})


def _kind(annotation: Any) -> tuple[str, Convert, Convert]:
    if NoneType in get_args(annotation):
        (annotation,) = (each for each in get_args(annotation) if each is not NoneType)
    return KINDS.get(annotation, AS_JSON)
