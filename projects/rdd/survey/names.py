"""What the files in a survey's folder are called."""

import re
from pathlib import Path

STORE = "survey.gpkg"
PICTURES = "pictures"
REPORT = "report.html"
# Holds the journals of unfinished scans, and is there only while a survey is unfinished.
WORK = ".work"
# This file marks a folder of an earlier release.
OLD_JOURNAL = ".survey.jsonl"
# A folder may come from someone else, and must not name a file outside itself.
PICTURE = re.compile(rf"{PICTURES}/[\w-]+\.(jpg|png)")


def is_survey_folder(folder: Path) -> bool:
    """Whether this is a survey's folder: finished or not, of any release, and even without its hidden files."""
    has_exports = (folder / "defects.geojson").exists() and (folder / "stretches.geojson").exists()
    return has_exports or any((folder / name).exists() for name in (STORE, WORK, OLD_JOURNAL))
