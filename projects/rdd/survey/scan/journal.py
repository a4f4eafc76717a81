"""A scan's record of its own progress, from which an interrupted survey goes on."""

import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rdd.errors import UserError
from rdd.io.atomic import atomic_path


class Journal:
    """A file of JSON lines that only grows, in a `folder` that also takes the scan's pictures."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / "journal.jsonl"
        if self.exists():
            os.truncate(self._path, self._path.read_bytes().rfind(b"\n") + 1)  # a line that a kill cut short

    def exists(self) -> bool:
        return self._path.exists()

    def entries(self) -> Iterator[dict[str, Any]]:
        if not self.exists():
            return
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    yield json.loads(line)
                except ValueError as error:
                    raise UserError(f"{self._path} is damaged at line {number}: delete it to start anew.") from error

    def append(self, entry: Mapping[str, Any]) -> None:
        with self._path.open("ab") as file:
            file.write(_lines([entry]))
            file.flush()
            os.fsync(file.fileno())

    def rewrite(self, entries: Iterable[Mapping[str, Any]]) -> None:
        with atomic_path(self._path) as partial:
            partial.write_bytes(_lines(entries))


def pack(entries: Iterable[Mapping[str, Any]]) -> bytes:
    """For the store. What only an unfinished scan needs is left out."""
    kept = [dict(entry) for entry in entries]
    for entry in [entry for entry in kept if entry.get("resume")][:-1]:
        entry["resume"] = {}
    return zlib.compress(_lines(kept))


def unpack(packed: bytes) -> list[dict[str, Any]]:
    return list(map(json.loads, zlib.decompress(packed).splitlines()))


def _lines(entries: Iterable[Mapping[str, Any]]) -> bytes:
    return "".join(json.dumps(entry) + "\n" for entry in entries).encode()
