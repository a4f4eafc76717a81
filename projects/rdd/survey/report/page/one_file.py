"""The report with its pictures inside, to send to a phone."""

import base64
import json
import re
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from jinja2.utils import htmlsafe_json_dumps
from PIL import Image

from rdd.errors import UserError
from rdd.io.atomic import write_text

# A phone's width. Whole frames at their own size would make too large a file to send.
PICTURE_SIDE = 640
JPEG_QUALITY = 70
PACKED = "<!-- The pictures are inside. -->"
DATA = re.compile(r'<script type="application/json" id="data">(.*?)</script>')


@dataclass(frozen=True)
class PackedReport:
    """`left_out` names the pictures that could not be read."""

    pictures: int
    left_out: list[str]


def pictures_element(addresses: dict[str, str]) -> str:
    """Where the page looks for a picture before it turns to the folder."""
    return f'<script type="application/json" id="pictures">{htmlsafe_json_dumps(addresses)}</script>'


def write_one_file(report: Path, target: Path) -> PackedReport:
    page = report.read_text(encoding="utf-8")
    if not (pictures_element({}) in page and (data := DATA.search(page))):
        raise UserError(f"{report} is not of this version: renew it with `rdd survey FOLDER --out FOLDER`.")
    if target.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"A phone would not open {target.name} as a page: end its name with .html.")
    if target.exists() and not _is_packed(target):
        raise UserError(f"{target} exists and is not a one-file report: choose another name.")
    tables = json.loads(data[1])
    names = {name for table in ("defects", "missing") for name in tables[table].get("picture", []) if name}
    addresses = {name: address for name in sorted(names) if (address := _inline(report.parent, name))}
    write_text(target, page.replace(pictures_element({}), pictures_element(addresses) + PACKED))
    return PackedReport(len(addresses), sorted(names - addresses.keys()))


def _is_packed(path: Path) -> bool:
    return path.is_file() and PACKED.encode() in path.read_bytes()


def _inline(folder: Path, name: str) -> str | None:
    """A folder that came from someone else must not make us send on a picture from outside it."""
    path, encoded = (folder / name).resolve(), BytesIO()
    if not path.is_relative_to(folder.resolve()):
        return None
    try:
        with Image.open(path) as picture:
            picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
            picture.convert("RGB").save(encoded, "JPEG", quality=JPEG_QUALITY)
    except OSError:
        return None
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()
