"""Why a run ends early: a signal, or its time budget."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupted(BaseException):
    """Raised on a signal during validation, where there is no batch to finish."""


def keep_handlers_from_children() -> None:
    """A forked process, such as a metric's pool of workers, must end on SIGTERM and leave Ctrl-C to its parent."""

    def in_child() -> None:
        if isinstance(getattr(signal.getsignal(signal.SIGTERM), "__self__", None), Signals):
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            signal.signal(signal.SIGINT, signal.SIG_IGN)
        unblock()

    # Block signals during the fork, since one that reaches the inherited handler is lost.
    block, unblock = (partial(signal.pthread_sigmask, how, SIGNALS) for how in (signal.SIG_BLOCK, signal.SIG_UNBLOCK))
    os.register_at_fork(before=block, after_in_parent=unblock, after_in_child=in_child)


if hasattr(os, "register_at_fork"):
    keep_handlers_from_children()


class Signals:
    """Notes Ctrl-C and SIGTERM, so that the loop can finish its batch and save."""

    def __init__(self) -> None:
        self.received = 0
        self.raises = False

    def note(self, number: int, frame: Any) -> None:
        self.received = number
        if self.raises:
            self.raises = False
            raise Interrupted

    @contextmanager
    def noted(self) -> Iterator[None]:
        is_main = threading.current_thread() is threading.main_thread()
        handlers = {number: signal.signal(number, self.note) for number in SIGNALS if is_main}
        try:
            yield
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    @contextmanager
    def raising(self, enabled: bool) -> Iterator[None]:
        if enabled and self.received:
            raise Interrupted
        self.raises = enabled
        try:
            yield
        finally:
            self.raises = False


class TimeBudget:
    """The time limit of `--max-hours`. `earlier` holds the seconds of each epoch before a resume."""

    def __init__(self, hours: float | None, earlier: list[float]) -> None:
        self.hours = hours
        self.started = time.monotonic() - sum(earlier)
        self.epoch_started = time.monotonic() - earlier[-1] if earlier else None

    def is_spent(self) -> bool:
        return self.hours is not None and time.monotonic() - self.started > self.hours * 3600

    def start_epoch(self) -> int | None:
        """How many epochs as long as the last still fit, this one included.

        None without a limit or a finished epoch.
        """
        before, self.epoch_started = self.epoch_started, time.monotonic()
        if self.hours is None or before is None:
            return None
        return max(1, int((self.hours * 3600 - (self.epoch_started - self.started)) / (self.epoch_started - before)))
