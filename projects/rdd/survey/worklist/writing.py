"""Writes the work list in the format that the file's name asks for."""

from collections.abc import Sequence
from pathlib import Path

from rdd.survey.exports.files import csv_text, new_file
from rdd.survey.worklist.maps import write_geopackage, write_gpx, write_kml
from rdd.survey.worklist.stops import COLUMNS, Stop
from rdd.survey.worklist.workbook import write_workbook

FORMATS = (".xlsx", ".csv", ".gpx", ".kml", ".gpkg")


def write_worklist(out: Path, stops: Sequence[Stop], folder: Path) -> tuple[int, list[Path]]:
    """Returns how many stops it holds, and the pictures that it lacks. GPX and KML need a stop's position."""
    missing = []
    with new_file(out, "--out", FORMATS) as (partial, suffix):
        if suffix == ".xlsx":
            missing = write_workbook(partial, stops, folder)
        elif suffix == ".csv":
            partial.write_bytes(csv_text(list(COLUMNS), stops).encode())
        elif suffix == ".gpkg":
            write_geopackage(partial, stops, out)
        else:
            stops = [stop for stop in stops if stop["latitude"] is not None]
            (write_gpx if suffix == ".gpx" else write_kml)(partial, stops)
    return len(stops), missing
