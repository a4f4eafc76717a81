"""Reads the roads near a survey from an OpenStreetMap extract or from the owner's centre lines."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile

import numpy as np
import pyogrio
import shapely
from lxml import etree
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj.exceptions import ProjError

from rdd.errors import UserError
from rdd.survey.network.files import layers, osm
from rdd.survey.network.files.features import Features
from rdd.survey.network.geometry import METRES_PER_DEGREE, boxes_around, lines_of
from rdd.survey.network.road import Road
from rdd.survey.network.streets import form_streets

SUFFIXES = (".osm", ".pbf", ".zip", *layers.SUFFIXES)
MAX_MEGABYTES = 500
# The network that a survey keeps, and that its report shows.
SURROUNDINGS_METRES = 1000


def check_roads(path: Path, name_column: str | None = None, id_column: str | None = None) -> None:
    """Raises the errors of `read_roads` that a quick look at the file can find."""
    with _reading(path) as scratch:
        if path.suffix.lower() == ".osm":
            _require_roads(path, len(osm.read_xml(path).shapes))
        elif path.suffix.lower() == ".pbf":
            pyogrio.list_layers(path)
        else:
            _checked_layers(path, scratch, name_column, id_column)


def read_roads(
    path: Path, name_column: str | None = None, id_column: str | None = None, near: np.ndarray | None = None
) -> list[Road]:
    """The whole of each street that comes within 1 to 2 km of the longitudes and latitudes `near`, or all streets."""
    if near is not None and not len(near):
        check_roads(path, name_column, id_column)
        return []
    area = None if near is None else _surroundings(np.asarray(near, float))
    with _reading(path) as scratch:
        if path.suffix.lower() == ".osm":
            found = [osm.read_xml(path)]
            _require_roads(path, len(found[0].shapes))
        elif path.suffix.lower() == ".pbf":
            found = [osm.read_pbf(path, area)]
        else:
            found = [layer.read(area) for layer in _checked_layers(path, scratch, name_column, id_column)]
        roads = form_streets(_keyed(_once_each(road for features in found for road in _roads(features))))
    if area is None:
        _require_roads(path, len(roads))
    if area is None or not roads:
        return roads
    touched = {roads[index].street_id for index in shapely.STRtree(lines_of(roads)).query(area, "intersects")}
    return [road for road in roads if road.street_id in touched]


@contextmanager
def _reading(path: Path) -> Iterator[Path]:
    """Yields a folder for scratch files, and turns the libraries' errors into UserError."""
    if path.suffix.lower() not in SUFFIXES:
        formats = ".osm, .osm.pbf, GeoPackage, Shapefile, GeoJSON or a file geodatabase"
        raise UserError(f"--roads {path} is not a road network: give {formats}.")
    if not (path.is_dir() if path.suffix.lower() == ".gdb" else path.is_file()):
        raise UserError(f"--roads {path} does not exist: check the path.")
    if path.stat().st_size > MAX_MEGABYTES * 1e6:
        raise UserError(f"--roads {path} is larger than {MAX_MEGABYTES} MB: cut out the region of the survey.")
    try:
        with warnings.catch_warnings(action="ignore"), TemporaryDirectory() as scratch:
            yield Path(scratch)
    except UnicodeError as error:
        raise UserError(f"--roads {path} has text in an unknown encoding: export it as UTF-8.") from error
    except ProjError as error:
        raise UserError(f"--roads {path} has a CRS that is not known: export it in WGS 84 (EPSG:4326).") from error
    except (DataSourceError, DataLayerError, BadZipFile, ValueError, etree.XMLSyntaxError) as error:
        cause = " ".join(str(error).split(";")[0].split()).rstrip(".")
        remedy = "export it as UTF-8" if "encoding" in cause.lower() else "download or export it again"
        raise UserError(f"--roads {path} cannot be read ({cause}): {remedy}.") from error


def _checked_layers(path: Path, scratch: Path, name_column: str | None, id_column: str | None) -> list[layers.Layer]:
    found = [layer for layer in layers.open_layers(path, scratch, name_column, id_column) if layer.check()]
    _require_roads(path, len(found))
    return found


def _require_roads(path: Path, count: int) -> None:
    if not count:
        raise UserError(f"--roads {path} holds no roads: give their centre lines, not points, areas or footways.")


def _surroundings(positions: np.ndarray) -> shapely.Geometry:
    cell = SURROUNDINGS_METRES / 2 / METRES_PER_DEGREE
    centres = np.unique((positions / cell).round(), axis=0) * cell
    return shapely.union_all(boxes_around(centres, 1.25 * SURROUNDINGS_METRES))


def _roads(features: Features) -> Iterator[Road]:
    """A road for each line that cars use. It has no key yet."""
    columns, cells, count = features.columns, features.cells, len(features.numbers)
    names, ids = columns.names(cells, count), columns.ids(cells, features.numbers)
    classes, widths = columns.classes(cells, count), columns.widths(cells, count, features.crs_in_feet)
    directions = columns.directions(cells, [kind for kind, _ in classes])
    shapes = features.shapes.copy()
    several = shapely.get_num_geometries(shapes) > 1
    shapes[several] = shapely.line_merge(shapes[several], directed=True)
    parts, rows = shapely.get_parts(shapes, return_index=True)
    wanted = (shapely.get_type_id(parts) == shapely.GeometryType.LINESTRING) & (shapely.length(parts) > 0)
    ends = shapely.get_num_coordinates(parts[wanted]).cumsum().tolist()
    positions = shapely.get_coordinates(parts[wanted]).round(7)
    for row, start, end in zip(rows[wanted].tolist(), [0, *ends], ends, strict=False):
        (kind, for_cars), (forward, backward) = classes[row], directions[row]
        if for_cars:
            yield Road("", ids[row], names[row], positions[start:end], forward, backward, kind, widths[row])


def _once_each(roads: Iterable[Road]) -> list[Road]:
    """Merges lines that are drawn twice, as OSMnx does for the two directions."""
    found: dict[bytes, Road] = {}
    for road in roads:
        if twin := found.get(road.positions[::-1].tobytes()):
            road.forward, road.backward = road.backward, road.forward
        twin = twin or found.setdefault(road.positions.tobytes(), road)
        twin.forward, twin.backward = twin.forward or road.forward, twin.backward or road.backward
        twin.name = twin.name or road.name
    return list(found.values())


def _keyed(roads: list[Road]) -> list[Road]:
    counts = Counter[str]()
    for road in roads:
        counts[road.id] += 1
        road.key = road.id if counts[road.id] == 1 else f"{road.id}~{counts[road.id]}"
    return roads
