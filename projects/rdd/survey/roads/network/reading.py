"""An OpenStreetMap extract or the owner's centre lines, as GDAL reads them."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import Transformer
from pyproj.exceptions import ProjError

from rdd.errors import UserError
from rdd.survey.roads.findings import Road

OSM_SUFFIXES = (".osm", ".pbf")
SUFFIXES = (*OSM_SUFFIXES, ".gpkg", ".shp", ".zip", ".geojson", ".json")
MAX_MEGABYTES = 500
CLASSIFIED = ("motorway", "trunk", "primary", "secondary", "tertiary")
# Pavements and cycle paths run beside the road, and would draw a drive off it.
HIGHWAYS = (
    *CLASSIFIED,
    *(f"{kind}_link" for kind in CLASSIFIED),
    *("unclassified", "residential", "living_street", "service", "road", "track", "busway"),
)
OSM_TAG = re.compile(r'"(ref|oneway|junction)"=>"((?:[^"\\]|\\.)*)"')
# Columns by preference, in lower case and without punctuation. A Shapefile cuts their names to ten letters.
NAME_COLUMNS = (r"(street|road|st|rd|full)(name?|na|nm)|street", r"name|nom|nome|nombre|naam", r"road|stra(ss|ß)e\w*")
ID_COLUMNS = (r"(road|segment|seg|section|asset|link)(id|no|ref)", r"id|usrn|osmid|objectid")


def read_roads(path: Path, name_column: str | None = None, id_column: str | None = None) -> list[Road]:
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(f"--roads {path} is no road network: give .osm, .osm.pbf, GeoPackage, Shapefile or GeoJSON.")
    if not path.is_file():
        raise UserError(f"--roads {path} does not exist: check the path.")
    if path.stat().st_size > MAX_MEGABYTES * 1e6:
        raise UserError(f"--roads {path} is larger than {MAX_MEGABYTES} MB: cut out the region of the survey.")
    try:
        with warnings.catch_warnings(action="ignore"):
            is_osm = path.suffix.lower() in OSM_SUFFIXES
            roads = _read_osm(path) if is_osm else _read_centre_lines(path, name_column, id_column)
    except UnicodeError as error:
        raise UserError(f"--roads {path} has text that is not UTF-8: export it as UTF-8.") from error
    except (DataSourceError, DataLayerError, ProjError, shapely.errors.GEOSException) as error:
        cause = str(error).split(";")[0].rstrip(".")
        raise UserError(f"--roads {path} cannot be read ({cause}): export it again, as UTF-8.") from error
    if not roads:
        raise UserError(f"--roads {path} holds no roads: give their centre lines, not points or areas.")
    return roads


def _read_osm(path: Path) -> list[Road]:
    columns = ["osm_id", "name", "highway", "other_tags"]
    meta, _, shapes, values = pyogrio.raw.read(path, layer="lines", columns=columns, where=f"highway IN {HIGHWAYS}")
    fields, roads = dict(zip(meta["fields"], values, strict=True)), []
    for row, positions in _lines(shapes, meta["crs"], path):
        tags = dict(OSM_TAG.findall(fields["other_tags"][row] or ""))
        implied = tags.get("junction") == "roundabout" or fields["highway"][row] == "motorway"
        way, oneway = fields["osm_id"][row], tags.get("oneway", "yes" if implied else "no")
        name = fields["name"][row] or tags.get("ref")
        roads.append(Road(way, way, name, positions, oneway != "-1", oneway not in ("yes", "true", "1")))
    return roads


def _read_centre_lines(path: Path, name_column: str | None, id_column: str | None) -> list[Road]:
    layers = [name for name, kind in pyogrio.list_layers(path) if kind and ("Line" in kind or kind == "Unknown")]
    if len(layers) > 1:
        raise UserError(f"--roads {path} has several layers of lines ({', '.join(layers)}): export the roads alone.")
    if not layers:
        return []
    meta, numbers, shapes, values = pyogrio.raw.read(path, layer=layers[0], force_2d=True, return_fids=True)
    fields = dict(zip(meta["fields"], values, strict=True))
    names = _column(fields, name_column, NAME_COLUMNS, "--road-name")
    ids = _column(fields, id_column, ID_COLUMNS, "--road-id")
    roads, counts = [], Counter[str]()
    for row, positions in _lines(shapes, meta["crs"], path):
        road_id = (ids and ids[row]) or (f"#{numbers[row]}" if ids else str(numbers[row]))
        counts[road_id] += 1
        key = road_id if counts[road_id] == 1 else f"{road_id}~{counts[road_id]}"
        roads.append(Road(key, road_id, names[row] if names else None, positions))
    return roads


def _column(fields: dict[str, Any], asked: str | None, usual: Sequence[str], option: str) -> list[str | None]:
    plain = {re.sub(r"[\W_]", "", name.lower()): name for name in fields}
    patterns = [re.escape(re.sub(r"[\W_]", "", asked.lower()))] if asked else usual
    found = next((plain[name] for pattern in patterns for name in plain if re.fullmatch(pattern, name)), None)
    if asked and not found:
        raise UserError(f"{option} {asked} is no column of the roads: choose from {', '.join(fields)}.")
    return [_text(value) for value in fields[found].tolist()] if found else []


def _text(value: object) -> str | None:
    """A column of whole numbers comes as floats once it has a blank."""
    if isinstance(value, float):
        return None if np.isnan(value) else f"{value:.15g}"
    return None if value is None else " ".join(str(value).split()) or None


def _lines(shapes: np.ndarray, crs: str | None, path: Path) -> list[tuple[int, np.ndarray]]:
    """Each line's row in the file, and its longitudes and latitudes."""
    geometries = shapely.from_wkb(shapes, on_invalid="ignore")
    several = shapely.get_num_geometries(geometries) > 1
    geometries[several] = shapely.line_merge(geometries[several], directed=True)
    parts, rows = shapely.get_parts(geometries, return_index=True)
    wanted = (shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING) & (shapely.length(parts) > 0)
    if not wanted.any():
        return []
    positions = shapely.get_coordinates(parts[wanted])
    if crs:
        positions = np.column_stack(Transformer.from_crs(crs, 4326, always_xy=True).transform(*positions.T))
    if not (np.abs(positions) <= (180, 90)).all():
        raise UserError(f"--roads {path} is not in degrees, and names no CRS that fits: export it with its CRS (.prj).")
    ends = shapely.get_num_coordinates(parts[wanted]).cumsum()[:-1]
    return list(zip(rows[wanted].tolist(), np.split(positions.round(7), ends), strict=True))
