"""Centre lines in a GIS file, read through GDAL."""

import codecs
import re
import shutil
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pyogrio
import shapely
from pyproj import CRS, Transformer

from rdd.errors import UserError
from rdd.survey.network.files.columns import Cells, Columns, plain, with_other_tags
from rdd.survey.network.files.features import Features

SUFFIXES = (".gpkg", ".shp", ".geojson", ".json", ".gdb", ".fgb")
ROAD_LAYER = re.compile(r"(?<!rail)road|street|highway|cent(re|er)line|stra(ss|ß)e|^edges$|^lines$")
# The rows whose names are held in memory at once.
CHUNK_ROWS = 50_000
SAMPLE_ROWS = 1000
# This encoding maps every byte to a letter, so text that is read with it can be decoded again later.
BYTES = "ISO-8859-1"


class Layer:
    """One layer of lines. `source` is GDAL's name for its file, and `path` the user's."""

    def __init__(self, path: Path, source: str, name: str, name_option: str | None, id_option: str | None) -> None:
        self._path, self._source = path, source
        self._is_shapefile = source.lower().endswith(".shp")
        self._options: dict[str, Any] = {"layer": name}
        if self._is_shapefile:
            self._options["ADJUST_TYPE"] = "YES"  # or long whole numbers are rounded
        self._info = self._decoding(pyogrio.read_info)
        self._key = self._info["fid_column"] if self._info["fid_column"] not in self._info["fields"] else ""
        self.columns = Columns([*self._info["fields"], *filter(None, [self._key])], name_option, id_option)
        self._crs = CRS(self._info["crs"] or 4326)
        if not (self._crs.is_geographic or self._crs.is_projected):  # such as a GeoPackage's "undefined"
            self._crs = CRS(4326)

    def check(self) -> bool:
        """Raises UserError for faults in the first rows. Returns False if the layer surely has no line."""
        is_geojson = self._info["driver"] == "GeoJSON" and Path(self._source).is_file()
        if is_geojson and 0 <= self._info["features"] < _count_features(Path(self._source)):
            raise UserError(f'--roads {self._path} has a feature whose "type" is not "Feature": export it again.')
        shapes = self._features(max_features=SAMPLE_ROWS).shapes
        return len(shapes) == SAMPLE_ROWS or bool((shapely.get_dimensions(shapes) == 1).any())

    def read(self, area: shapely.Geometry | None) -> Features:
        """The features in the area, and all others of their names and ids."""
        if area is None:
            return self._features()
        to_file = Transformer.from_crs(4326, self._crs, always_xy=True)
        parts = shapely.get_parts(shapely.transform(area, lambda xy: np.column_stack(to_file.transform(*xy.T))))
        # A national grid may have no place for a drive abroad.
        parts = parts[shapely.is_valid(parts)]
        inside = self._features(mask=shapely.multipolygons(parts)) if len(parts) else self._features(fids=[])
        if len(inside.numbers) in (0, self._info["features"]) or set(self.columns.for_streets) <= {self._key}:
            return inside
        wanted = {label for row in self._labels(inside.numbers, inside.cells) for label in row} - {None}
        numbers = set(inside.numbers)
        for chunk, cells in self._street_columns():
            numbers.update(n for n, row in zip(chunk, self._labels(chunk, cells), strict=True) if wanted & set(row))
        return self._features(fids=sorted(numbers)) if len(numbers) > len(inside.numbers) else inside

    def _labels(self, numbers: list[int], cells: Cells) -> Iterator[tuple[str | None, tuple[str]]]:
        names, ids = self.columns.names(cells, len(numbers)), self.columns.ids(cells, numbers)
        return zip((name and name.casefold() for name in names), zip(ids), strict=True)

    def _street_columns(self) -> Iterator[tuple[list[int], Cells]]:
        """The name and id columns of the whole layer, in chunks. JSON is read at once, or each chunk would parse it."""
        count = self._info["features"]
        chunk = CHUNK_ROWS if count > 0 and "JSON" not in self._info["driver"] else None
        for first in range(0, count, chunk) if chunk else [0]:
            rows = {"skip_features": first, "max_features": chunk}
            numbers, _, cells = self._rows(self.columns.for_streets, read_geometry=False, **rows)
            yield numbers, cells

    def _features(self, **selection: object) -> Features:
        numbers, binary, cells = self._rows(self.columns.used, force_2d=True, **selection)
        to_degrees = Transformer.from_crs(self._crs, 4326, always_xy=True)
        shapes = shapely.from_wkb(binary, on_invalid="ignore")
        shapes = shapely.transform(shapes, lambda xy: np.column_stack(to_degrees.transform(*xy.T)).round(7))
        lost = ~(np.abs(shapely.bounds(shapes)) <= (180, 90, 180, 90)).all(axis=1) & (shapely.length(shapes) > 0)
        if lost.sum() > len(shapes) / 2:
            cause = "is not in degrees, and names no CRS that fits"
            raise UserError(f"--roads {self._path} {cause}: export it with its CRS (.prj).")
        shapes[lost] = None
        # A spatial index gives them in its own order.
        order = np.argsort(numbers, kind="stable").tolist()
        cells = {name: [column[row] for row in order] for name, column in cells.items()}
        in_feet = "foot" in self._crs.axis_info[0].unit_name
        return Features(sorted(numbers), shapes[order], cells, self.columns, in_feet)

    def _rows(self, columns: list[str], **selection: object) -> tuple[list[int], np.ndarray, Cells]:
        options = {"columns": columns, "return_fids": True, "datetime_as_string": True}
        meta, fids, shapes, values = self._decoding(pyogrio.raw.read, **options, **selection)
        numbers, cells = fids.tolist(), {}
        for name, column, kind in zip(meta["fields"], values, meta["dtypes"], strict=True):
            cells[name] = self._decoded(column.tolist()) if kind == "object" else column.tolist()
            # With a blank among them, whole numbers come as floats, which round the long ones.
            if kind == "int64" and column.dtype != kind and (long := np.flatnonzero(np.abs(column) >= 2**53)).size:
                exact = self._decoding(pyogrio.raw.read, columns=[name], fids=fids[long], read_geometry=False)[3][0]
                for row, number in zip(long.tolist(), exact.tolist(), strict=True):
                    cells[name][row] = number
        return numbers, shapes, with_other_tags(cells | {self._key: numbers})

    def _decoding(self, read: Any, **options: object) -> Any:
        try:
            return read(self._source, **self._options, **options)
        except UnicodeError:  # it is not in the encoding that it claims
            self._options["encoding"] = BYTES
            return read(self._source, **self._options, **options)

    def _decoded(self, cells: list[object]) -> list[object]:
        """Decodes text that was read as BYTES, as UTF-8 or Windows-1252. A Shapefile without a .cpg file needs that."""
        if not (self._is_shapefile or "encoding" in self._options):
            return cells
        try:
            foreign = {cell: cell.encode(BYTES) for cell in cells if isinstance(cell, str) and not cell.isascii()}
        except UnicodeEncodeError:  # GDAL knew the encoding
            return cells
        decoded: dict[object, object] = {text: decode(content) for text, content in foreign.items()}
        letters = [letter for text in decoded.values() for letter in str(text) if not letter.isspace()]
        # Cyrillic, Greek or Japanese text that is decoded like this is mostly accented letters.
        if len(letters) > 4 and sum("\x80" <= letter <= "\xff" for letter in letters) > 0.6 * len(letters):
            remedy = ("add a .cpg file that names it, or export it") if self._is_shapefile else "export it"
            raise UserError(f"--roads {self._path} does not name the encoding of its text: {remedy} as UTF-8.")
        return [decoded.get(cell, cell) if isinstance(cell, str) else cell for cell in cells]


def _count_features(geojson: Path) -> int:
    """A lower bound on the number of features. GDAL silently skips one with a misspelt type."""
    keys = Counter[bytes]()
    with geojson.open("rb") as file:
        while block := file.read(2**20):
            keys.update(re.findall(rb'"(geometry|properties|crs)"\s*:\s*\{', block))
    return min(keys[b"geometry"], keys[b"properties"] - keys[b"crs"])


def decode(content: bytes) -> str:
    try:
        # A Shapefile's column may end in the middle of a letter.
        text = codecs.getincrementaldecoder("utf-8")().decode(content)
        return text if not text.isascii() else content.decode("cp1252", "replace")
    except UnicodeError:
        return content.decode("cp1252", "replace")


def open_layers(path: Path, scratch: Path, name_option: str | None, id_option: str | None) -> list[Layer]:
    """The layer of roads, or its tiles. There is none if the file has no lines."""
    found = [
        (source, name)
        for source in _sources(path, scratch)
        for name, kind in pyogrio.list_layers(source)
        if kind and re.search("Line|Curve|Unknown|Collection", kind) and "Polygon" not in kind
    ]
    named = [(source, name) for source, name in found if ROAD_LAYER.search(plain(name))] or found
    # Ordnance Survey's Shapefiles come in squares of 100 km.
    if len(named) > 1 and not all(re.fullmatch(r"[A-Z]{2}_RoadLink", name) for _, name in named):
        names = ", ".join(name for _, name in named)
        raise UserError(f"--roads {path} has several layers of lines ({names}): export the roads alone.")
    return [Layer(path, source, name, name_option, id_option) for source, name in named]


def _sources(path: Path, scratch: Path) -> list[str]:
    if path.suffix.lower() == ".zip":
        return _in_zip(path)
    if path.suffix.lower() == ".shp":
        for part in (".shx", ".dbf"):
            if not (path.with_suffix(part).exists() or path.with_suffix(part.upper()).exists()):
                raise UserError(f"--roads {path} lacks its {part} file: put all parts of the Shapefile in one folder.")
    if path.suffix.lower() in (".json", ".geojson"):
        with path.open("rb") as file:
            is_utf16 = file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        if is_utf16:  # as PowerShell writes it
            with path.open(encoding="utf-16") as text, (scratch / path.name).open("w", encoding="utf-8") as copy:
                shutil.copyfileobj(text, copy)
            return [str(scratch / path.name)]
    return [str(path)]


def _in_zip(path: Path) -> list[str]:
    """The GIS files in a zip, at any depth. GDAL reads them in place."""
    with zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(name.replace("\\", "/")) for name in archive.namelist()]
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise UserError(f"--roads {path} has a password: unpack it, and give the file inside.")
    files = {
        part
        for member in members
        for part in (member, *member.parents)
        if part.suffix.lower() in SUFFIXES and not part.name.startswith("._") and "__MACOSX" not in part.parts
    }
    if not files:
        raise UserError(
            f"--roads {path} holds no Shapefile, GeoPackage, GeoJSON or geodatabase: unpack it and check its content."
        )
    # Beside other formats, a .json file is their metadata.
    files = {file for file in files if file.suffix.lower() != ".json"} or files
    return [f"/vsizip/{{{path.resolve().as_posix()}}}/{file}" for file in sorted(files)]
