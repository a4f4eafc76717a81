"""The work list as an Excel workbook, with its pictures inside."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from PIL import Image

from rdd.errors import UserError
from rdd.survey.exports.pictures import marked_picture
from rdd.survey.exports.workbook import MONEY, add_table, new_workbook
from rdd.survey.records import Status
from rdd.survey.worklist.stops import COLUMNS, Stop

MAX_ROWS = 65_000  # a sheet holds no more links
# What the crew needs comes first, and is what is printed.
PRINTED = (
    *("stop", "street", "chainage_m", "heading", "side", "description", "frame", "picture", "status"),
    *("latitude", "longitude"),
)
ORDER = list(dict.fromkeys([*PRINTED, "map", *COLUMNS]))
# Each picture's column, with the field of its box and its greatest size in pixels.
PICTURES = {"frame": ("box", (250, 140)), "picture": ("picture_box", (160, 140))}
WIDTHS = {
    "description": 24,
    "street": 24,
    "side": 12,
    "heading": 12,
    "status": 12,
}
WIDTHS |= {"ids": 20, "survey": 20, "revision": 24, "cost": 12, "rate": 10}
NUMBER_FORMATS = {"latitude": "0.00000", "longitude": "0.00000", "rate": MONEY, "cost": MONEY, "chainage_m": "0"}


def write_workbook(path: Path, stops: Sequence[Stop], folder: Path) -> list[Path]:
    """Returns the pictures that are missing or broken."""
    if len(stops) > MAX_ROWS:
        raise UserError(
            f"A workbook holds {MAX_ROWS:,} stops, and this list has {len(stops):,}: add --top, or use .csv."
        )
    missing = []
    with new_workbook(path) as book:
        sheet, link = book.add_worksheet("Work list"), book.add_format({"valign": "vcenter", "hyperlink": True})
        rows = [stop | dict.fromkeys((*PICTURES, "map")) for stop in stops]
        add_table(book, sheet, ORDER, rows, WIDTHS, NUMBER_FORMATS, wrap=True)
        for name, (box, size) in PICTURES.items():
            column = ORDER.index(name)
            sheet.set_column_pixels(column, column, size[0] + 4)
            for row, stop in enumerate(stops, 1):
                if stop[name] and (content := marked_picture(folder, stop[name], stop[box], 2 * size[0])):
                    sheet.set_row_pixels(row, size[1] + 4)
                    sheet.insert_image(row, column, name, _fitted(content, size) | {"description": stop["description"]})
                elif stop[name]:
                    missing.append(folder / stop[name])
        for row, stop in enumerate(stops, 1):
            if stop["map"]:
                sheet.write_url(row, ORDER.index("map"), stop["map"], link, "Map")
        column = ORDER.index("status")
        sheet.data_validation(1, column, max(len(stops), 1), column, {"validate": "list", "source": list(Status)})
        sheet.print_area(0, 0, len(stops), len(PRINTED) - 1)
        sheet.hide_gridlines(0)
    return list(dict.fromkeys(missing))


def _fitted(content: bytes, size: tuple[int, int]) -> dict[str, object]:
    """XlsxWriter's options for a picture. It has twice the pixels shown, for print, and is hidden with its row."""
    scale = min(most / side for most, side in zip(size, Image.open(BytesIO(content)).size, strict=True))
    place = {"x_offset": 2, "y_offset": 2, "object_position": 1}
    return {"image_data": BytesIO(content), "x_scale": scale, "y_scale": scale} | place
