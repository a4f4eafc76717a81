"""The work list for a phone's map (GPX, KML) and for a GIS (GeoPackage)."""

import re
from collections.abc import Sequence
from html import escape
from pathlib import Path

from lxml import etree
from lxml.builder import ElementMaker

from rdd.survey.amounts import EACH
from rdd.survey.store.geopackage import GEOMETRY, SQL_TYPES, replace_table, to_geometry, transaction
from rdd.survey.worklist.stops import COLUMNS, Stop

GPX, KML = "http://www.topografix.com/GPX/1/1", "http://www.opengis.net/kml/2.2"
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_gpx(path: Path, stops: Sequence[Stop]) -> None:
    tag = ElementMaker(namespace=GPX, nsmap={None: GPX})
    points = (
        tag.wpt(
            tag.name(_title(stop)),
            tag.desc(_details(stop)),
            lat=f"{stop['latitude']:.7f}",
            lon=f"{stop['longitude']:.7f}",
        )
        for stop in stops
    )
    _write_xml(path, tag.gpx(*points, version="1.1", creator="RDD-YOLO"))


def write_kml(path: Path, stops: Sequence[Stop]) -> None:
    """Viewers read a description as HTML."""
    tag = ElementMaker(namespace=KML, nsmap={None: KML})
    marks = (
        tag.Placemark(
            tag.name(_title(stop)),
            tag.description(escape(_details(stop), quote=False)),
            tag.Point(tag.coordinates(f"{stop['longitude']:.7f},{stop['latitude']:.7f}")),
        )
        for stop in stops
    )
    _write_xml(path, tag.kml(tag.Document(tag.name("Work list"), *marks)))


def write_geopackage(path: Path, stops: Sequence[Stop], shown: Path) -> None:
    def row(stop: Stop) -> list[object]:
        point = None if stop["latitude"] is None else to_geometry("POINT", (stop["longitude"], stop["latitude"]))
        return [point, *(None if stop[name] is None else kind(stop[name]) for name, kind in COLUMNS.items())]

    columns = {GEOMETRY: "POINT"} | {name: SQL_TYPES[kind] for name, kind in COLUMNS.items()}
    with transaction(path, True, shown) as database:
        replace_table(database, "worklist", columns, map(row, stops))


def _title(stop: Stop) -> str:
    return NOT_XML.sub("", f"{stop['stop']}. {stop['description']}")


def _details(stop: Stop) -> str:
    facts = [
        stop["street"] and f"{stop['street']}, at {stop['chainage_m']:.0f} m",
        stop["side"] and stop["side"] + f", heading {stop['heading']}" * bool(stop["heading"]),
        stop["size"],
        None if stop["unit"] in (EACH, None) else f"{stop['quantity']:g} {stop['unit']}",
        None if stop["cost"] is None else f"cost {stop['cost']}",
        f"defect{'s' * (stop['defects'] > 1)} {stop['ids']}",
    ]
    return NOT_XML.sub("", "; ".join(filter(None, facts)))


def _write_xml(path: Path, root: etree._Element) -> None:
    path.write_bytes(etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True))
