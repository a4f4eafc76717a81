"""A row's `revision` says what it held when it was written, so that an edited copy shows what was changed."""

import re
from zlib import crc32

from rdd.classes import class_key
from rdd.survey.records import Status

STATUSES = list(Status)
REVISION = re.compile(r"r([0-3])([0-9a-f]{8})-[0-9a-f]+")


def write_revision(status: Status, name: str, corrected_at: float) -> str:
    """Encodes a row's state. It includes the time, so that repeating a change after another one counts as new."""
    return f"r{STATUSES.index(status)}{class_code(name)}-{round(1000 * corrected_at):x}"


def read_revision(text: str) -> tuple[Status, str] | None:
    """The status, and the code of the class."""
    match = REVISION.fullmatch(text.lower())
    return (STATUSES[int(match[1])], match[2]) if match else None


def class_code(name: str) -> str:
    return f"{crc32(class_key(name).encode()):08x}"
