"""The error for mistakes that the user can fix."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, get_args


class UserError(Exception):
    """A mistake in the input. Its message is one line: the file or option, the cause and the remedy."""


class NotExportable(UserError):
    """Raised for a network that cannot be exported, so that only PyTorch can run it."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or "" if no known name is similar."""
    close = get_close_matches(name, list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""


def check_choices(**options: tuple[str | None, Any]) -> None:
    for name, (value, literal) in options.items():
        if value is not None and value not in get_args(literal):
            known = get_args(literal)
            raise UserError(f"--{name} {value} is unknown: use {' or '.join(known)}.{did_you_mean(value, known)}")


def check_ranges(**options: tuple[float | None, float, float]) -> None:
    for name, (value, low, high) in options.items():
        if value is not None and not low <= value <= high:
            raise UserError(f"--{name.replace('_', '-')} {value} is out of range: give a value from {low} to {high}.")
