"""The work list for a phone's map (GPX, KML) and for a GIS (GeoPackage)."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from lxml import etree
from lxml.builder import ElementMaker

from rdd.survey.store.geopackage import GEOMETRY, SQL_TYPES, replace_table, to_geometry, transaction
from rdd.survey.worklist.jobs import COLUMNS, Job
from rdd.survey.worklist.rates import EACH

GPX, KML = "http://www.topografix.com/GPX/1/1", "http://www.opengis.net/kml/2.2"
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_gpx(path: Path, jobs: Sequence[Job]) -> None:
    tag = ElementMaker(namespace=GPX, nsmap={None: GPX})
    points = (
        tag.wpt(
            tag.name(_title(job)), tag.desc(_details(job)), lat=f"{job['latitude']:.7f}", lon=f"{job['longitude']:.7f}"
        )
        for job in jobs
    )
    _write_xml(path, tag.gpx(*points, version="1.1", creator="RDD-YOLO"))


def write_kml(path: Path, jobs: Sequence[Job]) -> None:
    """Viewers read a description as HTML."""
    tag = ElementMaker(namespace=KML, nsmap={None: KML})
    marks = (
        tag.Placemark(
            tag.name(_title(job)),
            tag.description(escape(_details(job), quote=False)),
            tag.Point(tag.coordinates(f"{job['longitude']:.7f},{job['latitude']:.7f}")),
        )
        for job in jobs
    )
    _write_xml(path, tag.kml(tag.Document(tag.name("Work list"), *marks)))


def write_geopackage(path: Path, jobs: Sequence[Job], shown: Path) -> None:
    def row(job: Job) -> list[object]:
        point = None if job["latitude"] is None else to_geometry("POINT", (job["longitude"], job["latitude"]))
        return [point, *(None if job[name] is None else kind(job[name]) for name, kind in COLUMNS.items())]

    columns = {GEOMETRY: "POINT"} | {name: SQL_TYPES[kind] for name, kind in COLUMNS.items()}
    with transaction(path, True, shown) as database:
        replace_table(database, "worklist", columns, map(row, jobs))


def _title(job: Job) -> str:
    return NOT_XML.sub("", f"{job['priority']}. {job['description']}")


def _details(job: Job) -> str:
    facts = [
        job["street"] and f"{job['street']}, at {job['chainage_m']:.0f} m",
        job["size"],
        None if job["unit"] == EACH else f"{job['quantity']:g} {job['unit']}",
        None if job["cost"] is None else f"cost {job['cost']}",
        f"defect {job['id']}",
    ]
    return NOT_XML.sub("", "; ".join(filter(None, facts)))


def _write_xml(path: Path, root: etree._Element) -> None:
    path.write_bytes(etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True))
