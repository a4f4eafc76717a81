"""A survey's record of its own progress, from which an interrupted run goes on."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from rdd.errors import UserError
from rdd.io.atomic import atomic_path, write_text

JOURNAL_NAME = ".survey.jsonl"


class Journal:
    """A file of JSON lines that only grows. Its first line says which survey it belongs to."""

    def __init__(self, out: Path) -> None:
        self.out, self._path = out, out / JOURNAL_NAME

    def entries(self) -> Iterator[dict[str, Any]]:
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    yield json.loads(line)
                except ValueError as error:
                    raise UserError(f"{self._path} is damaged at line {number}: choose another --out.") from error

    def append(self, entry: Mapping[str, Any]) -> None:
        with self._path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(entry) + "\n")
            file.flush()
            os.fsync(file.fileno())

    def rewrite(self, entries: Iterable[Mapping[str, Any]]) -> None:
        write_text(self._path, "".join(json.dumps(entry) + "\n" for entry in entries))

    def write_results(self, texts: Mapping[str, str | None]) -> None:
        """Replaces only files that are as this survey wrote them. One whose text is None is removed."""
        written = {digest for entry in self.entries() for digest in entry.get("written", [])}
        present = [name for name in texts if (self.out / name).exists()]
        ours = {name for name in present if _digest((self.out / name).read_bytes()) in written}
        for name in present:
            if name not in ours and texts[name] is not None:
                raise UserError(f"{self.out / name} was changed after the survey wrote it: move it, and run again.")
        contents = {name: text.encode(errors="replace") for name, text in texts.items() if text is not None}
        self.append({"written": [_digest(content) for content in contents.values()]})
        for name, content in contents.items():
            with atomic_path(self.out / name) as partial:
                partial.write_bytes(content)
        for name in ours - contents.keys():
            (self.out / name).unlink()


@contextmanager
def open_journal(out: Path, results: tuple[str, ...]) -> Iterator[Journal]:
    """Keeps other surveys out of a folder."""
    path = out / JOURNAL_NAME
    if out.exists() and not out.is_dir():
        raise UserError(f"--out {out} is a file: name a folder.")
    if not path.exists() and (taken := [name for name in results if (out / name).exists()]):
        raise UserError(f"{out} already holds {taken[0]}, which a survey would write to: choose another --out.")
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(out / ".survey.lock").acquire(blocking=False)
    except Timeout as error:
        raise UserError(f"Another survey is writing to {out}: wait for it, or choose another --out.") from error
    with lock:
        if path.exists():
            os.truncate(path, path.read_bytes().rfind(b"\n") + 1)  # a line that an interruption cut short
        yield Journal(out)


def fingerprint(facts: object) -> str:
    return _digest(json.dumps(facts).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
