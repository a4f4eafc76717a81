"""The report with its pictures inside, to send to a phone."""

import base64
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from PIL import Image

from rdd.errors import UserError
from rdd.io.atomic import write_text
from rdd.survey.exports.results import SurveyResults
from rdd.survey.records import Status
from rdd.survey.report.document import fill_page
from rdd.survey.store.pictures import read_picture

# About a phone's width. Larger pictures would make the file too large to send.
PICTURE_SIDE = 640
JPEG_QUALITY = 70
PACKED = "<!-- The pictures are inside. -->"


@dataclass(frozen=True)
class PackedReport:
    """`left_out` names the pictures that could not be read."""

    pictures: int
    left_out: list[str]


def write_one_file(results: SurveyResults, folder: Path, target: Path) -> PackedReport:
    """Writes the report. Pictures of rejected defects are left out, since they may show a person and no damage."""
    if target.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"A phone would not open {target.name} as a page: end its name with .html.")
    if target.exists() and not (target.is_file() and PACKED.encode() in target.read_bytes()):
        raise UserError(f"{target} exists and is not a one-file report: choose another name.")
    shown = (each["properties"] for each in results.defects + results.changes)
    kept = (each for each in shown if each["status"] != Status.REJECTED)
    names = {name for each in kept for name in (each["picture"], each.get("earlier_picture")) if name}
    addresses = {name: address for name in sorted(names) if (address := _inline(folder / name))}
    write_text(target, fill_page(results, addresses) + PACKED)
    return PackedReport(len(addresses), sorted(names - addresses.keys()))


def _inline(path: Path) -> str | None:
    encoded = BytesIO()
    try:
        with Image.open(BytesIO(read_picture(path) or b"")) as picture:
            picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
            picture.convert("RGB").save(encoded, "JPEG", quality=JPEG_QUALITY)
    except OSError:
        return None
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
