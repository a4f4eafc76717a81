"""Runs an order in a thread. After a crash, the order's file and the scan's journal let it continue."""

import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from rdd.errors import UserError
from rdd.io.atomic import write_text
from rdd.survey.app.order import Order, describe_footage
from rdd.survey.app.publisher import Publisher
from rdd.survey.app.wording import explain, reword
from rdd.survey.footage.placing import ClockError
from rdd.survey.footage.recordings import Footage
from rdd.survey.run import update_survey
from rdd.survey.scan.finder import DefectFinder

# The speed in the first seconds is too uneven to estimate the time left.
SETTLING_SECONDS = 3
# Two scans at once would each take twice as long.
_ONE_SCAN = threading.Lock()


class State(StrEnum):
    WAITING = "waiting"
    RUNNING = "running"
    STOPPED = "stopped"
    ASKING = "asking"
    FAILED = "failed"
    DONE = "done"


class ClockQuestion(BaseModel):
    """`suggested` is in seconds, to be added to the camera's time."""

    cause: str
    suggested: float | None = None


class Record(BaseModel):
    """What is kept of a job until it is done."""

    order: Order
    state: State = State.STOPPED
    question: ClockQuestion | None = None
    messages: list[str] = []


class _Stopped(Exception):
    pass


class Job:
    def __init__(self, record: Record, out: Path, file: Path) -> None:
        self.record, self._out, self._file = record, out, file
        self._stop, self._thread = threading.Event(), threading.Thread()
        self._share, self._first = 0.0, (0.0, 0.0)
        self._footage: Footage | None = None
        self._described: dict[str, Any] | None = None
        self._found: list[tuple[str, tuple[float, float] | None]] = []

    @property
    def is_active(self) -> bool:
        return self.record.state in (State.WAITING, State.RUNNING)

    @property
    def is_done(self) -> bool:
        return self.record.state is State.DONE

    def start(self, load_detector: Callable[[], DefectFinder], publisher: Publisher) -> None:
        self._save()  # saved as stopped, which is the right state after a crash
        self.record.state = State.WAITING
        self._thread = threading.Thread(target=self._run, args=[cache(load_detector), publisher])
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()

    def join(self) -> None:
        if self._thread.is_alive():
            self._thread.join()

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)

    def brief(self) -> dict[str, Any]:
        return {"state": self.record.state, "share": self._share}

    def progress(self, found_from: int) -> dict[str, Any]:
        began, share_then = self._first
        seconds, done = time.monotonic() - began, self._share - share_then
        is_known = self.record.state is State.RUNNING and done > 0 and seconds > SETTLING_SECONDS
        return self.record.model_dump(mode="json") | {
            "share": self._share,
            "secondsLeft": seconds / done * (1 - self._share) if is_known else None,
            "isStopping": self.is_active and self._stop.is_set(),
            "footage": self._described,
            "found": self._found[found_from:],
        }

    def _run(self, load_detector: Callable[[], DefectFinder], publisher: Publisher) -> None:
        record, state = self.record.model_copy(), State.FAILED
        try:
            record.messages, record.question = self._update(load_detector, publisher), self._doubt()
            state = State.ASKING if record.question else State.DONE
        except _Stopped:
            state = State.STOPPED
        except ClockError as error:
            state, record.question = State.ASKING, ClockQuestion(cause=explain(error), suggested=error.suggested)
        except (UserError, OSError) as error:
            record.messages = [explain(error)]
        except Exception as error:
            traceback.print_exc()
            record.messages = [f"The program failed ({error!r}). What was searched is kept."]
        record.state = state
        self.record = record
        self.forget() if state is State.DONE else self._save()

    def _update(self, load_detector: Callable[[], DefectFinder], publisher: Publisher) -> list[str]:
        """Updates the survey, and returns the messages for the user."""
        given = self.record.order.additions(load_detector)
        if intake := given.footage:
            intake.on_placed, intake.on_progress = self._on_placed, self._on_progress
            intake.on_found = lambda name, position: self._found.append((name, position))
        with self._turn_to_scan() if intake else nullcontext(), publisher.holding_off():
            self._check_stop()
            self.record.state = State.RUNNING
            published = update_survey(self._out, given)
        messages = [f"Skipped: {problem}" for problem in intake.run.problems] if intake and intake.run else []
        if intake and (passed := len(intake.passed_over)):
            messages.append(f"The survey already holds {passed} of these files, so those were passed over.")
        if missing := published.missing_pictures:
            messages.append(f"Pictures that are missing or broken: {len(missing)}, such as {missing[0]}.")
        for path, copy in published.copies.items():
            messages.append(
                f"{path.name} had been edited and is now rewritten. The edited version is kept as {copy.name}."
            )
        return list(map(reword, messages))

    @contextmanager
    def _turn_to_scan(self) -> Iterator[None]:
        while not _ONE_SCAN.acquire(timeout=0.5):
            self._check_stop()
        try:
            yield
        finally:
            _ONE_SCAN.release()

    def _doubt(self) -> ClockQuestion | None:
        order, recordings = self.record.order, self._footage.recordings if self._footage else []
        doubted = next((each for each in recordings if each.clock_doubt), None)
        if not doubted or order.offset is not None or order.start:
            return None
        return ClockQuestion(cause=reword(doubted.clock_note), suggested=doubted.suggested_offset)

    def _on_placed(self, footage: Footage) -> None:
        self._footage, self._described = footage, describe_footage(footage)
        self._check_stop()

    def _on_progress(self, share: float) -> None:
        if not self._first[0] or share < self._share:
            self._first = time.monotonic(), share
        self._share = share
        self._check_stop()

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise _Stopped

    def _save(self) -> None:
        write_text(self._file, self.record.model_dump_json())
