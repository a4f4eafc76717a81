"""What the files in a survey's folder are called."""

import re
from pathlib import Path

STORE = "survey.gpkg"
PICTURES = "pictures"
REPORT = "report.html"
# Holds the journals of unfinished scans, and is there only while a survey is unfinished.
WORK = ".work"
# By this, a folder of an earlier release is known.
OLD_JOURNAL = ".survey.jsonl"
# A folder may come from someone else, and must not name a file outside itself.
PICTURE = re.compile(rf"{PICTURES}/[\w-]+\.(jpg|png)")


def is_survey_folder(folder: Path) -> bool:
    """Finished or not, of any release, and even if it has lost its hidden files."""
    has_exports = (folder / "defects.geojson").exists() and (folder / "stretches.geojson").exists()
    return has_exports or any((folder / name).exists() for name in (STORE, WORK, OLD_JOURNAL))
