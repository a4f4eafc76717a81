"""Lists this computer's folders, since a browser's own dialog would upload a file and hide its path."""

import os
from enum import StrEnum
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import platformdirs

from rdd.errors import UserError
from rdd.inference.sources import SUFFIXES as FOOTAGE_SUFFIXES
from rdd.survey.gps.formats import TRACK_SUFFIXES
from rdd.survey.names import is_survey_folder

MAX_FILES = 500
# Where Linux and macOS show a camera's card.
MOUNTS = ("media/*/*", "run/media/*/*", "Volumes/*")


class Kind(StrEnum):
    FOOTAGE = "footage"
    TRACK = "track"
    ROADS = "roads"
    SURVEY = "survey"


def list_folder(path: Path, kind: Kind) -> dict[str, Any]:
    """A folder's subfolders, and its files of this kind. A path to a file lists that file's folder."""
    path = Path(os.path.abspath(os.path.expanduser(path)))
    folder, suffixes = path.parent if os.path.isfile(path) else path, _suffixes(kind)
    try:
        shown = [each for each in folder.iterdir() if not each.name.startswith(".")]
    except (OSError, ValueError) as error:
        raise UserError(f"{folder} cannot be opened: check the path and its permissions.") from error
    shown.sort(key=lambda each: each.name.casefold())
    folders = [each for each in shown if os.path.isdir(each)]
    files = [each for each in shown if each.suffix.lower() in suffixes and os.path.isfile(each)]
    return {
        "path": str(folder),
        "parent": None if folder.parent == folder else str(folder.parent),
        "file": str(path) if path != folder else None,
        "isSurvey": is_survey_folder(folder),
        "folders": [{"name": each.name, "path": str(each)} for each in folders],
        "files": [{"name": each.name, "path": str(each), "bytes": each.stat().st_size} for each in files[:MAX_FILES]],
        "fileCount": len(files),
    }


def places(surveys: Path) -> list[dict[str, str]]:
    """Shortcuts for the file chooser: the surveys' folder, the user's folders and any drives."""
    named = {
        "Surveys": surveys,
        "Home": Path.home(),
        "Desktop": platformdirs.user_desktop_path(),
        "Downloads": platformdirs.user_downloads_path(),
    }
    if os.name == "nt":
        named |= {f"{letter}:": Path(f"{letter}:/") for letter in ascii_uppercase}
    else:
        named |= {each.name: each for pattern in MOUNTS for each in Path("/").glob(pattern)}
    return [{"name": name, "path": str(path)} for name, path in named.items() if os.path.isdir(path)]


def _suffixes(kind: Kind) -> frozenset[str]:
    if kind is Kind.ROADS:
        from rdd.survey.network.reading import SUFFIXES  # GDAL is slow to load

        return frozenset(SUFFIXES)
    return frozenset({Kind.FOOTAGE: FOOTAGE_SUFFIXES, Kind.TRACK: TRACK_SUFFIXES}.get(kind, ()))
