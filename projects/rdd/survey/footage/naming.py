"""Reads times, cameras and chapters from file names."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from rdd.survey.times import to_seconds

# 20260314_120000, 2026_0314_120000, 2026-03-14-12-00-00 and the like; Nextbase leaves out the century.
LONG_TIME = re.compile(r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_ T]?(\d\d)[-_.h]?(\d\d)[-_.m]?(\d\d)")
SHORT_TIME = re.compile(r"^(\d\d)(\d\d)(\d\d)_(\d\d)(\d\d)(\d\d)_\d{3}")
# GX020057 is the second chapter of video 57. Older GoPros begin with GOPR0057, and go on with GP010057.
GOPRO_CHAPTER = re.compile(r"(?<![A-Z])G(?:OPR|([HXSP])(\d\d))(\d{4})(?!\d)")


def time_in_name(path: Path) -> float | None:
    """The start time in a file's name, read as UTC."""
    if found := LONG_TIME.search(path.stem) or SHORT_TIME.search(path.stem):
        year, month, day, hour, minute, second = map(int, found.groups())
        with suppress(ValueError):
            return to_seconds(datetime(2000 + year % 100, month, day, hour, minute, second))
    return None


def camera_of(path: Path) -> tuple[Path, str]:
    """A key that is equal for one camera's files, whose names differ only in counters and times."""
    name = path.name.upper().replace("GOPR", "GP")
    return path.parent, re.sub(r"((?:CAM|CH|CAMERA)\d\d?(?!\d))|\d+", r"\1", name)


def gopro_chapter(path: Path) -> tuple[str, int] | None:
    """The name of the video's first file, and this file's place in it, from 1."""
    name = path.name.upper()
    if not (found := GOPRO_CHAPTER.search(name)):
        return None
    kind, chapter, video = found[1] or "P", int(found[2] or 0), found[3]
    first, number = (f"GOPR{video}", chapter + 1) if kind == "P" else (f"G{kind}01{video}", chapter)
    return name[: found.start()] + first + name[found.end() :], number
