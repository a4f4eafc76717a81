"""The work list as an Excel workbook, with its pictures inside."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path

from PIL import Image
from xlsxwriter import Workbook

from rdd.errors import UserError
from rdd.survey.store.pictures import read_picture
from rdd.survey.worklist.jobs import COLUMNS, Job

MAX_ROWS = 65_000  # a sheet holds no more links
PICTURE_PIXELS = (160, 100)
WIDTHS = {"description": 20, "street": 30, "latitude": 11, "longitude": 11, "map": 8}
NUMBER_FORMATS = {"latitude": "0.00000", "longitude": "0.00000", "rate": "#,##0.00", "cost": "#,##0.00"}


def write_workbook(path: Path, jobs: Sequence[Job], pictures: Sequence[Path]) -> list[Path]:
    """Returns the pictures that are missing or broken."""
    if len(jobs) > MAX_ROWS:
        raise UserError(f"A workbook holds {MAX_ROWS:,} jobs, and this list has {len(jobs):,}: add --top, or use .csv.")
    content, missing = BytesIO(), []
    with Workbook(content, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet("Work list"), book.add_format({"bold": True})
        for column, (name, kind) in enumerate(COLUMNS.items()):
            style = book.add_format({"valign": "vcenter", "num_format": NUMBER_FORMATS.get(name, "General")})
            sheet.set_column(column, column, WIDTHS.get(name, len(name) + 4), style)
            sheet.write_string(0, column, name, bold)
            for row, value in enumerate((job[name] for job in jobs), 1):
                if value is None or name == "picture":
                    continue
                if name == "map":
                    sheet.write_url(row, column, value, string="Map")
                elif kind is str:
                    sheet.write_string(row, column, str(value))
                else:
                    sheet.write_number(row, column, value)
        column = list(COLUMNS).index("picture")
        sheet.set_column_pixels(column, column, PICTURE_PIXELS[0] + 4)
        for row, (job, picture) in enumerate(zip(jobs, pictures, strict=True), 1):
            if thumbnail := _thumbnail(picture):
                sheet.set_row_pixels(row, PICTURE_PIXELS[1] + 4)
                sheet.insert_image(row, column, picture.name, thumbnail | {"description": job["description"]})
            else:
                missing.append(picture)
        sheet.freeze_panes(1, 2)
        sheet.autofilter(0, 0, len(jobs), len(COLUMNS) - 1)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(0)
    path.write_bytes(content.getvalue())
    return missing


def _thumbnail(picture: Path) -> dict[str, object] | None:
    """It has twice the pixels that it shows, for print, and hides with its row."""
    data = BytesIO()
    try:
        with Image.open(BytesIO(read_picture(picture) or b"")) as image:
            image.thumbnail((2 * PICTURE_PIXELS[0], 2 * PICTURE_PIXELS[1]))
            image.save(data, "JPEG", quality=80)
    except OSError:
        return None
    scale = min(PICTURE_PIXELS[0] / image.width, PICTURE_PIXELS[1] / image.height)
    return {"image_data": data, "x_scale": scale, "y_scale": scale, "x_offset": 2, "y_offset": 2, "object_position": 1}
