"""Writes the work list in the format that the file's name asks for."""

from collections.abc import Sequence
from pathlib import Path

from rdd.errors import UserError
from rdd.io.atomic import atomic_path
from rdd.survey.exports.files import csv_text
from rdd.survey.worklist.jobs import COLUMNS, Job
from rdd.survey.worklist.maps import write_geopackage, write_gpx, write_kml
from rdd.survey.worklist.workbook import write_workbook

FORMATS = (".xlsx", ".csv", ".gpx", ".kml", ".gpkg")


def write_worklist(out: Path, jobs: Sequence[Job], folder: Path) -> tuple[int, list[Path]]:
    """Returns how many jobs it holds, and the pictures that it lacks. GPX and KML need a job's position."""
    missing = []
    if (suffix := out.suffix.lower()) not in FORMATS:
        raise UserError(f"--out {out} has no known ending: choose from {', '.join(FORMATS)}.")
    if out.exists():
        raise UserError(f"{out} already exists, and may hold a crew's notes: move it away or choose another name.")
    with atomic_path(out) as partial:
        if suffix == ".xlsx":
            missing = write_workbook(partial, jobs, [folder / job["picture"] for job in jobs])
        elif suffix == ".csv":
            partial.write_bytes(csv_text(list(COLUMNS), jobs).encode())
        elif suffix == ".gpkg":
            write_geopackage(partial, jobs, out)
        else:
            jobs = [job for job in jobs if job["latitude"] is not None]
            (write_gpx if suffix == ".gpx" else write_kml)(partial, jobs)
    return len(jobs), missing
