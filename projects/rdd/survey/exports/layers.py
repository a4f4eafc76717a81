"""The layers of survey.gpkg, which are written anew from each analysis."""

import sqlite3
from collections.abc import Sequence
from typing import Any

from rdd.survey.exports.features import DEFECT_FIELDS, STREET_FIELDS, Feature, parts_of
from rdd.survey.exports.results import SurveyResults
from rdd.survey.exports.styles import defect_style, street_style, stretch_style
from rdd.survey.store.geopackage import GEOMETRY, SQL_TYPES, create_table, has_table, insert, replace_table, to_geometry

STYLE_NAME = "RDD-YOLO"
# The table in which QGIS keeps styles.
STYLE_COLUMNS = {
    **dict.fromkeys(("f_table_catalog", "f_table_schema", "f_table_name", "f_geometry_column", "styleName"), "TEXT"),
    **{"styleQML": "TEXT", "styleSLD": "TEXT", "useAsDefault": "BOOLEAN", "description": "TEXT", "owner": "TEXT"},
    **{"ui": "TEXT", "update_time": "DATETIME"},
}


def write_layers(database: sqlite3.Connection, results: SurveyResults) -> None:
    is_cut = any(stretch["geometry"]["type"] != "LineString" for stretch in results.stretches)
    write_layer(database, "defects", "POINT", DEFECT_FIELDS, results.open_defects)
    write_layer(database, "stretches", "MULTI" * is_cut + "LINESTRING", results.stretch_fields, results.stretches)
    write_layer(database, "streets", "MULTILINESTRING", STREET_FIELDS, results.streets)
    if not has_table(database, "layer_styles"):
        create_table(database, "layer_styles", STYLE_COLUMNS, key="id")
    styles = {"defects": defect_style(results.classes), "stretches": stretch_style(), "streets": street_style()}
    for layer, style in styles.items():
        # A style that the user has saved stays, and stays the default.
        renew = "UPDATE layer_styles SET styleQML = ? WHERE f_table_name = ? AND styleName = ?"
        if not database.execute(renew, [style, layer, STYLE_NAME]).rowcount:
            row = ("", "", layer, GEOMETRY, STYLE_NAME, style, "", True)
            insert(database, "layer_styles", list(STYLE_COLUMNS)[: len(row)], [row])


def write_layer(
    database: sqlite3.Connection, layer: str, kind: str, fields: dict[str, type], features: Sequence[Feature]
) -> None:
    def shape(geometry: dict[str, Any] | None) -> bytes | None:
        if not geometry:
            return None
        return to_geometry(kind, parts_of(geometry) if "MULTI" in kind else geometry["coordinates"])

    names = list({name.lower(): name for name in fields}.values())  # two classes may differ in their capitals alone
    columns = {GEOMETRY: kind} | {name: SQL_TYPES[fields[name]] for name in names}
    rows = ([shape(each["geometry"]), *map(each["properties"].get, names)] for each in features)
    replace_table(database, layer, columns, rows)
