"""The work list for a phone's map (GPX, KML) and for a GIS (GeoPackage)."""

import re
import warnings
from collections.abc import Sequence
from html import escape
from pathlib import Path

import numpy as np
import pyogrio
import shapely
from lxml import etree
from lxml.builder import ElementMaker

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


def write_geopackage(path: Path, jobs: Sequence[Job]) -> None:
    points = [None if job["latitude"] is None else shapely.Point(job["longitude"], job["latitude"]).wkb for job in jobs]
    columns: list[np.ndarray] = [
        np.array([None if job[name] is None else kind(job[name]) for job in jobs], object if kind is str else kind)
        for name, kind in COLUMNS.items()
    ]
    options = {"layer": "worklist", "driver": "GPKG", "geometry_type": "Point", "crs": "EPSG:4326"}
    with warnings.catch_warnings(action="ignore"):  # about the ending of the partial file
        # GDAL before 3.7 warns about later versions.
        pyogrio.raw.write(path, np.array(points, object), columns, list(COLUMNS), **options, VERSION="1.2")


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
