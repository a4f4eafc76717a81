"""Facts about the published RDD2022."""

import re

ARCHIVE_URL = "https://ndownloader.figshare.com/files/38030910"
PAGE_URL = "https://doi.org/10.6084/m9.figshare.21431547.v1"
FOLDERS = ("China_Drone", "China_MotorBike", "Czech", "India", "Japan", "Norway", "United_States")
LICENCE = (
    "RDD2022 is by Arya, Maeda, Sekimoto et al. (doi:10.6084/m9.figshare.21431547.v1), licensed CC BY-SA 4.0: "
    "credit the authors, and share what you derive from it on the same terms."
)

_STEM = re.compile(rf"({'|'.join(FOLDERS)})_\d{{6}}(?!\d)")


def folder_in_name(stem: str) -> str | None:
    """The RDD2022 folder that a file name starts with. This also works where a re-pack has mixed the folders."""
    match = _STEM.match(stem)
    return match[1] if match else None


def country_of(folder: str) -> str:
    return "China" if folder in ("China_Drone", "China_MotorBike") else folder
