"""A survey that is open in the app. Its analysis follows every change to the store, from any program."""

import gc
import sqlite3
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from rdd.machine import collector_paused
from rdd.survey.analysis.analysing import Analysis, reanalyse
from rdd.survey.analysis.defects import Defect
from rdd.survey.analysis.streets import Street
from rdd.survey.analysis.stretches import Stretch
from rdd.survey.app.publisher import Publisher
from rdd.survey.exports.results import compile_results
from rdd.survey.names import PICTURE, REPORT, STORE
from rdd.survey.publish import open_analysis
from rdd.survey.records import Correction, Field, digest
from rdd.survey.report.data import changed_rows
from rdd.survey.report.document import page_values, values_in
from rdd.survey.store.geopackage import transaction
from rdd.survey.store.tables import read_settings

# A survey with a larger report takes over a second to analyse.
LARGE_REPORT_BYTES = 2_000_000
# Python's thread switch interval during an analysis. It is short, so that requests are still answered.
SWITCH_SECONDS = 0.0002
LOADING = "Corrections are saved at once. Scores follow when this large survey has been read."


class _Page:
    """The values of the page's template. `name` is a digest of its data."""

    def __init__(self, values: dict[str, Any]) -> None:
        self.values, self.name = values, digest(values["data"].encode())


@dataclass
class _Loaded:
    """An analysed survey. `page` is from step 0, and `touched` has the step in which each row last changed."""

    analysis: Analysis
    page: _Page
    pictures: set[str]
    records: object
    last_correction: int
    step: int = 0
    touched: dict[Defect | Stretch | Street, int] = field(default_factory=dict)


class LiveSurvey:
    """An open survey. A page keeps a `version`, and asks what has changed since.

    While a large survey is being analysed, the data in its report.html is served. If the analysis then differs, the
    version changes and the page reloads.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.publisher = folder, Publisher(folder)
        self._lock = threading.RLock()
        self._loaded: _Loaded | None = None
        self._loader, self._may_stand_in = threading.Thread(), True

    @contextmanager
    def analysis(self) -> Iterator[Analysis]:
        """The current analysis, which does not change within the block."""
        with self._lock:
            yield self.catch_up().analysis

    def page(self) -> dict[str, Any]:
        if not self.publisher.is_due and (written := self._stand_in()):
            return written.values | {"changes": _while_loading(written, f"{written.name}-0")}
        with self._lock:
            page = self.catch_up().page
            return page.values | {"changes": self.changes(f"{page.name}-0")}

    def has_picture(self, name: str) -> bool:
        if not self._loaded and (written := self._stand_in()):
            return bool(PICTURE.fullmatch(name)) and f'"{name}"' in written.values["data"]
        return name in (self._loaded or self.catch_up()).pictures

    def changes(self, version: str) -> dict[str, Any]:
        if written := self._stand_in():
            if not self._loader.is_alive():
                self._loader = threading.Thread(target=self._load_quietly, daemon=True)
                self._loader.start()
            return _while_loading(written, version)
        with self._lock:
            loaded, (name, _, step) = self.catch_up(), version.partition("-")
            is_renewed = name != loaded.page.name or not step.isdecimal() or int(step) > loaded.step
            touched = [] if is_renewed else [row for row, changed in loaded.touched.items() if changed > int(step)]
            return {
                "version": f"{loaded.page.name}-{loaded.step}",
                "isRenewed": is_renewed,
                "rows": changed_rows(loaded.analysis, touched) if touched else None,
                "note": self.publisher.note,
            }

    def catch_up(self) -> _Loaded:
        """Updates the analysis. New corrections are applied quickly; any other change needs a full analysis."""
        with self._lock:
            loaded = self._loaded
            records, last, corrections = _look_at(self.folder, loaded.last_correction if loaded else None)
            if not loaded or records != loaded.records:
                with collector_paused():
                    began, analysis = time.monotonic(), open_analysis(self.folder)
                    page = _Page(page_values(results := compile_results(analysis)))
                    gc.collect()  # now, or the first corrections would each wait for it
                loaded = self._loaded = _Loaded(analysis, page, results.pictures, records, last)
                self.publisher.resume(time.monotonic() - began)
            elif corrections:
                loaded.step, loaded.last_correction = loaded.step + 1, last
                for rows in reanalyse(loaded.analysis, corrections):
                    loaded.touched |= dict.fromkeys(rows, loaded.step)
            return loaded

    def _stand_in(self) -> _Page | None:
        if (loaded := self._loaded) and loaded.records == _look_at(self.folder, None)[0]:
            return None
        with suppress(OSError, ValueError):
            state = (self.folder / REPORT).stat()
            if self._may_stand_in and state.st_size > LARGE_REPORT_BYTES and (self.folder / STORE).exists():
                self._loaded = None
                return _written_page(self.folder, state.st_mtime_ns)
        return None

    def _load_quietly(self) -> None:
        """Analyses in the background. After a failure, the next request repeats it and reports the error."""
        usual = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_SECONDS)
        try:
            self.catch_up()
        except Exception:
            self._may_stand_in = False
        finally:
            sys.setswitchinterval(usual)

    def release(self) -> None:
        """Frees the analysis. It is made again when it is next needed."""
        self._loaded = None

    def close(self) -> None:
        self.publisher.close()


@lru_cache(2)
def _written_page(folder: Path, changed_at: int) -> _Page | None:
    """The page in report.html. None unless the store records that it wrote exactly this file."""
    content = (folder / REPORT).read_bytes()
    with transaction(folder / STORE) as database:
        values = digest(content) in read_settings(database)["exports"] and values_in(content.decode())
    return _Page(values) if values else None


def _while_loading(page: _Page, version: str) -> dict[str, Any]:
    return {"version": f"{page.name}-0", "isRenewed": version != f"{page.name}-0", "rows": None, "note": LOADING}


def _look_at(folder: Path, after: int | None) -> tuple[object, int, list[Correction]]:
    """A stamp of all records but the corrections, the last correction's row, and the corrections `after` a row."""
    if not (folder / STORE).exists():  # an earlier format
        return None, 0, []
    with transaction(folder / STORE) as database:
        (last,) = database.execute("SELECT coalesce(max(fid), 0) FROM corrections").fetchone()
        query = "SELECT time, value, event, field, target FROM corrections WHERE fid > ? AND NOT earlier"
        rows = database.execute(query, [last if after is None else after])
        corrections = [Correction(when, value, event, Field(name), target) for when, value, event, name, target in rows]
        return _records(database), last, corrections


def _records(database: sqlite3.Connection) -> object:
    return (
        read_settings(database) | {"exports": None},
        database.execute("SELECT earlier, key, placed_at FROM runs").fetchall(),
        database.execute("SELECT count(*), max(time) FROM corrections WHERE earlier").fetchall(),
    )
