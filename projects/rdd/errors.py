"""The error that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A mistake in the input. Its message is one line: the file or option, the cause and the remedy."""


class NotExportable(UserError):
    """A network that only PyTorch can run."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing where no known name is close."""
    close = get_close_matches(name, list(known), n=1)
    return f" Did you mean {close[0]}?" if close else ""
