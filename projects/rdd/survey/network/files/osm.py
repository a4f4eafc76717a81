"""OpenStreetMap's own files."""

from array import array
from itertools import groupby
from pathlib import Path

import numpy as np
import pyogrio
import shapely
from lxml import etree
from pyogrio.errors import DataLayerError, FeatureError

from rdd.errors import UserError
from rdd.survey.network.files.columns import OSM_TAGS, Columns, with_other_tags
from rdd.survey.network.files.features import Features
from rdd.survey.network.files.vocabulary import OSM_ROADS

TAGS = ("osm_id", "name", "highway", *OSM_TAGS)
# GDAL's SQL takes no longer list.
LIST_LENGTH = 500


def read_pbf(path: Path, area: shapely.Geometry | None) -> Features:
    """The roads in the area, and all others of their names."""
    where = f"highway IN {OSM_ROADS}"
    inside = _read_ways(path, where, area)
    names = sorted({"'" + str(name).replace("'", "''") + "'" for name in inside.cells["name"] if name})
    tests = [f"name IN ({','.join(names[at : at + LIST_LENGTH])})" for at in range(0, len(names), LIST_LENGTH)]
    tests += [f"""other_tags LIKE '%"ref"=>"{ref}"%'""" for ref in _refs_that_name(inside)]
    if area is None or not tests:
        return inside
    beyond = _read_ways(path, f"{where} AND ({_any_of(tests)})", None)
    numbers, rows = np.unique(inside.numbers + beyond.numbers, return_index=True)
    cells = {tag: np.array(inside.cells[tag] + beyond.cells[tag], object)[rows].tolist() for tag in TAGS}
    return Features(numbers.tolist(), np.r_[inside.shapes, beyond.shapes][rows], cells, inside.columns)


def _refs_that_name(ways: Features) -> list[str]:
    pairs = zip(ways.cells["name"], ways.cells["ref"], strict=True)
    return sorted({str(ref).replace("'", "''") for name, ref in pairs if ref and not name})


def _any_of(tests: list[str]) -> str:
    """Joins tests with OR as a balanced tree, since GDAL limits the depth of an expression."""
    half = len(tests) // 2
    return f"({_any_of(tests[:half])}) OR ({_any_of(tests[half:])})" if half else tests[0]


def _read_ways(path: Path, where: str, area: shapely.Geometry | None) -> Features:
    options = {"layer": "lines", "columns": [*TAGS[:3], "other_tags"], "where": where, "mask": area}
    try:
        meta, _, shapes, values = pyogrio.raw.read(path, **options)
    except (DataLayerError, FeatureError):  # the fast index needs nodes in order of their ids
        meta, _, shapes, values = pyogrio.raw.read(path, **options, USE_CUSTOM_INDEXING="NO")
    cells = with_other_tags({name: column.tolist() for name, column in zip(meta["fields"], values, strict=True)})
    return Features([int(str(way)) for way in cells["osm_id"]], shapely.from_wkb(shapes), cells, Columns(TAGS))


def read_xml(path: Path) -> Features:
    """All roads. GDAL is not used, as it loses ways that Overpass writes before their nodes and keeps deleted ones."""
    node_ids, places = array("q"), array("d")
    ways: list[tuple[dict[str, str], array[int]]] = []
    with path.open("rb") as file:
        for _, element in etree.iterparse(file, tag=("node", "way", "relation"), resolve_entities=False):
            if element.get("action") != "delete" and element.get("visible") != "false":
                tags = {tag.get("k"): tag.get("v") for tag in element.iter("tag") if tag.get("k") in (*TAGS, "area")}
                is_road = element.tag == "way" and tags.get("highway") in OSM_ROADS and tags.get("area") != "yes"
                nodes = array("q")
                # With `out geom`, a way holds its nodes' positions, and perhaps not their ids.
                for node in element.iter("nd" if is_road else "node"):
                    nodes.append(int(node.get("ref") or node.get("id") or 2**62 + len(node_ids)))
                    if node.get("lat"):
                        node_ids.append(nodes[-1])
                        places.extend((float(node.get("lon", "")), float(node.get("lat"))))
                if is_road:
                    ways.append((tags | {"osm_id": element.get("id", "")}, nodes))
            element.clear()
            while element.getprevious() is not None:
                del element.getparent()[0]
    if ways and not node_ids:
        raise UserError(f"--roads {path} has ways without their nodes: in Overpass, end the query with `out geom;`.")
    ways.sort(key=lambda way: abs(int(way[0]["osm_id"])))
    ids, order = np.unique(np.asarray(node_ids), return_index=True)
    positions = np.reshape(places, (-1, 2))[order]
    shapes = np.array([_line(np.asarray(nodes), ids, positions) for _, nodes in ways], object)
    cells: dict[str, list[object]] = {tag: [tags.get(tag) for tags, _ in ways] for tag in TAGS}
    return Features(list(range(len(ways))), shapes, cells, Columns(TAGS))


def _line(nodes: np.ndarray, ids: np.ndarray, positions: np.ndarray) -> shapely.Geometry:
    """A way's line. It has a gap wherever an extract lacks its nodes."""
    rows = np.searchsorted(ids, nodes).clip(max=len(ids) - 1)
    runs = (list(run) for held, run in groupby(np.where(ids[rows] == nodes, rows, -1), lambda row: row >= 0) if held)
    return shapely.MultiLineString([positions[run] for run in runs if len(run) > 1])
