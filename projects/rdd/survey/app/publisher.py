"""Rewrites a survey's layers and exports when the reviewer pauses. The corrections are already in the store."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rdd.errors import UserError
from rdd.survey.app.wording import explain
from rdd.survey.folder import writing_to
from rdd.survey.names import STORE
from rdd.survey.publish import open_analysis, publish, store_imported

# This file exists while the exports lack a correction, so that they are also updated after a crash.
DUE = ".exports-due"
LEAST_PAUSE_SECONDS = 2
# Publishing slows any correction made meanwhile, so wait for a pause of this many times an analysis's duration.
PAUSE_FACTOR = 10
FIRST_PAUSE_SECONDS = 60.0  # until an analysis has been timed
RETRY_SECONDS = 10


class Publisher:
    """`note` is a message for the reviewer about the last attempt."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._pause, self.note = folder, FIRST_PAUSE_SECONDS, ""
        self._writes, self._timer = 0, threading.Timer(0, self._try)
        self._counting, self._publishing = threading.Lock(), threading.Lock()

    @property
    def is_due(self) -> bool:
        return (self._folder / DUE).exists()

    def resume(self, analysis_seconds: float) -> None:
        self._pause = max(LEAST_PAUSE_SECONDS, PAUSE_FACTOR * analysis_seconds)
        if self.is_due:
            self._wait(self._pause)

    @contextmanager
    def correcting(self) -> Iterator[None]:
        """Wraps each write of corrections: marks the exports as due, and restarts the wait for a pause."""
        if not (self._folder / STORE).exists():
            with self.holding_off(), writing_to(self._folder):
                store_imported(self._folder)
        with self._counting:
            (self._folder / DUE).touch()
            self._writes += 1
            try:
                yield
            finally:
                self._wait(self._pause)

    @contextmanager
    def holding_off(self) -> Iterator[None]:
        """Lets this program's writers take turns at the folder's lock. Only a scan holds it longer than the timeout."""
        if not self._publishing.acquire(timeout=self._pause + RETRY_SECONDS):
            raise UserError("Footage is being added to this survey: wait until that is done.")
        try:
            yield
        finally:
            self._publishing.release()

    def publish(self) -> None:
        """Rewrites the exports now, if they are due."""
        with self.holding_off():
            with self._counting:
                writes, is_due = self._writes, self.is_due or not (self._folder / STORE).exists()
            if not is_due:
                return
            with writing_to(self._folder):
                is_new = not (self._folder / STORE).exists()
                copies = publish(self._folder, open_analysis(self._folder), with_records=is_new).copies
            kept = (f"{path.name} had been edited, and that version is kept as {copies[path].name}." for path in copies)
            self.note = " ".join(kept)
            with self._counting:
                if writes == self._writes:
                    (self._folder / DUE).unlink(missing_ok=True)

    def close(self) -> None:
        self._timer.cancel()
        with suppress(UserError, OSError):
            if self.is_due:
                self.publish()

    def _try(self) -> None:
        try:
            self.publish()
        except (UserError, OSError) as error:
            self.note = (
                f"Corrections are saved, but the files in the survey's folder are not up to date. {explain(error)}"
            )
            if self.is_due:
                self._wait(RETRY_SECONDS)

    def _wait(self, seconds: float) -> None:
        self._timer.cancel()
        self._timer = threading.Timer(seconds, self._try)
        self._timer.daemon = True
        self._timer.start()
