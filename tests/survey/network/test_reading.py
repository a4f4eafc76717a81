import json
import zipfile

import numpy as np
import pyogrio
import pytest
import shapely
from pyproj import Transformer

from rdd.errors import UserError
from rdd.survey.network.files import layers
from rdd.survey.network.reading import check_roads, read_roads
from survey.outings import place

HERE = np.array([place(0, 0)])


def line(row):
    return [place(0, 30 * row), place(200, 30 * row)]


def write(path, columns, lines=None, crs=4326, **options):
    """`columns` has each column's cells. Unless given, the lines lie side by side."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = lines or [line(row) for row in range(len(next(iter(columns.values()))))]
    project = Transformer.from_crs(4326, crs, always_xy=True).transform
    shapes = np.array([shapely.LineString(np.column_stack(project(*np.transpose(each)))).wkb for each in lines], object)
    arrays = [cells if isinstance(cells, np.ndarray) else np.array(cells, object) for cells in columns.values()]
    options |= {"driver": "OpenFileGDB"} if path.suffix == ".gdb" else {}
    pyogrio.raw.write(path, shapes, arrays, list(columns), geometry_type="LineString", crs=f"EPSG:{crs}", **options)
    return path


def geojson(folder, *rows, encoding="utf-8"):
    features = [
        {"type": "Feature", "geometry": {"type": "LineString", "coordinates": line(index)}, "properties": row}
        for index, row in enumerate(rows)
    ]
    text = json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False)
    (folder / "a.geojson").write_text(text, encoding)
    return folder / "a.geojson"


def streets(path, *options):
    return [road.street for road in read_roads(path, *options, near=HERE)]


@pytest.mark.parametrize(
    ("name", "crs"), [("a.gpkg", 32633), ("a.shp", 5514), ("a.geojson", 4326), ("b.geojson", 3035), ("a.gdb", 3857)]
)
def test_centre_lines_are_read_in_any_crs(tmp_path, name, crs):
    columns = {"ST_NAME": ["Na Příkopě", None, "=A1"], "SEG_ID": np.array([5, 5, 6], "int32")}
    path = write(tmp_path / name, columns, crs=crs)
    roads = read_roads(path, near=HERE)
    assert [(each.key, each.id, each.street) for each in roads] == [
        ("5", "5", "Na Příkopě"),
        ("5~2", "5", "Road 5"),
        ("6", "6", "=A1"),
    ]
    assert roads[1].positions == pytest.approx(np.array(line(1)), abs=1e-6)
    assert streets(path, "seg_id")[2] == "6" and streets(path, "seg_id, st_name")[0] == "5 Na Příkopě"
    with pytest.raises(UserError, match="choose from ST_NAME, SEG_ID"):
        check_roads(path, id_column="number")


@pytest.mark.parametrize(
    ("row", "street"),
    [
        ({"St_PreDir": "North", "St_Name": "5th", "St_PosTyp": "Avenue", "St_PosDir": " "}, "North 5th Avenue"),
        ({"St_PreTyp": "Avenue", "St_PreSep": "of the", "St_Name": "Americas"}, "Avenue of the Americas"),
        ({"PRE_DIR": "W", "STREET_NAM": "35TH", "STREET_TYP": "PL", "SUF_DIR": None}, "W 35TH PL"),
        ({"St_Name": "5th", "St_PosTyp": "Ave", "FULLNAME": "Fifth Avenue"}, "Fifth Avenue"),
        ({"St_Name": "5th", "St_PosTyp": "Ave", "FULLNAME": "<Null>"}, "5th Ave"),
        ({"PREFIX": "N", "NAME": "North Main Street", "TYPE": "ST"}, "North Main Street"),
        ({"ST_DIR": "W", "STNAME": "5TH", "STSFX": "AVE", "QUADRANT": "NW"}, "W 5TH AVE NW"),
        ({"ST_DIR": "FT", "st_name": "5th", "st_type": "avenue", "QUAD": "Sheet 7"}, "5th avenue"),
        ({"LINEAR_NAME": "Yonge", "LINEAR_NAME_FULL": "Yonge St"}, "Yonge St"),
        ({"name1_text": "High Street", "name1_language": "eng"}, "High Street"),
        ({"DISTNAME": "High Street", "ROADNUMBER": "A30"}, "High Street"),
        ({"LABEL": "Main St"}, "Main St"),
        ({"NAME": "Court", "TYPE": "St"}, "Court St"),
        ({"NAME": "Oak", "TYPE": "Trail"}, "Oak Trail"),
        ({"ROAD_NAME": "Broadway", "ROAD_TYPE": "Arterial"}, "Broadway"),
        ({"name_1": "High Street", "road_classification_number": "A30"}, "High Street"),
        ({"name1": None, "roadNumber": "A30"}, "A30"),
        ({"name": "", "ref": "D1", "highway": "primary"}, "D1"),
        ({"name": None, "other_tags": '"lanes"=>"2","ref"=>"D1"'}, "D1"),
        ({"name": "['Mill Lane', \"King's Road\"]", "osmid": "[12, 34]"}, "King's Road"),
        ({"name": ["Mill Lane", "King's Road"], "osmid": [12, 34]}, "King's Road"),
        ({"name": "nan", "osmid": "[34, 12]", "key": 0}, "Road 12"),
        ({"name": "[Private]  Drive "}, "[Private] Drive"),
    ],
)
def test_a_name_as_files_write_it(tmp_path, row, street):
    assert streets(geojson(tmp_path, row)) == [street]


@pytest.mark.parametrize(
    ("column", "road", "others"),
    [
        ("fclass", "track_grade1", ["footway", "cycleway", "steps"]),
        ("highway", "['service', 'footway']", ["path", "['steps', 'footway']", None]),
        ("type", "residential", ["pedestrian"]),
        ("RoadClass", "Local", ["Walkway/Pedestrian Trail", "Bridle Path"]),
        ("MTFCC", "S1400", ["S1710", "S1820"]),
    ],
)
def test_ways_that_cars_do_not_use_are_left_out(tmp_path, column, road, others):
    (found,) = read_roads(geojson(tmp_path, *({column: kind} for kind in [*others, road])))
    assert found.road_class in road and found.positions.tolist() == line(len(others))


def test_a_line_for_each_direction_is_one_road_and_one_way_rules_are_kept(tmp_path):
    columns = {"osmid": ["1", "1", "2"], "oneway": np.array([False, False, True])}
    osmnx = read_roads(write(tmp_path / "a.gpkg", columns, [line(0), line(0)[::-1], line(1)]))
    assert [(road.key, road.forward, road.backward) for road in osmnx] == [("1", True, True), ("2", True, False)]
    geofabrik = read_roads(write(tmp_path / "a.shp", {"fclass": ["primary"] * 3, "oneway": ["B", "F", "T"]}))
    assert [(road.forward, road.backward) for road in geofabrik] == [(True, True), (True, False), (False, True)]


@pytest.mark.parametrize(
    ("column", "cells", "metres"),
    [
        ("width", ["5.5", "6 m", "6,5", "16'6\"", "narrow", "0"], [5.5, 6, 6.5, 5.03, None, None]),
        ("WIDTH_FT", [12.0, -9999.0], [3.66, None]),
        ("PAVE_WIDTH", [24, 30, 12], [7.32, 9.14, 3.66]),
    ],
)
def test_widths_are_in_metres(tmp_path, column, cells, metres):
    assert [road.width_m for road in read_roads(geojson(tmp_path, *({column: cell} for cell in cells)))] == metres


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp", "a.geojson"])
def test_long_ids_keep_every_digit_beside_a_blank(tmp_path, name):
    ids = np.array([4000000012345678, 123456789012345679, 0])
    path = write(tmp_path / name, {"road_id": ids}, field_mask=[ids == 0])
    assert [road.id for road in read_roads(path, near=HERE)][:2] == ["4000000012345678", "123456789012345679"]


def test_a_geopackages_key_column_may_be_the_id(tmp_path):
    path = write(tmp_path / "a.gpkg", {"NR": np.array([70, 80])}, layer_options={"FID": "NR"})
    assert streets(path, None, "nr") == ["Road 70", "Road 80"]


@pytest.mark.parametrize(
    ("name", "encoding", "declared"),
    [
        ("Mühlenstraße", "UTF-8", None),
        ("улица Ленина", "UTF-8", None),
        ("Rue du Cœur d\u2019Été", "cp1252", None),
        ("Mühlenstraße", "cp1252", "UTF-8"),
        ("улица Ленина", "cp1251", "1251"),
        ("中央通り", "cp932", "932"),
    ],
)
def test_a_shapefile_in_any_encoding(tmp_path, name, encoding, declared):
    path = write(
        tmp_path / "a.shp", {"name": [name], "Länge": ["ü"]} if "ü" in name else {"name": [name]}, encoding=encoding
    )
    (tmp_path / "a.cpg").write_text(declared) if declared else (tmp_path / "a.cpg").unlink()
    assert streets(path) == [name]


def test_an_encoding_that_cannot_be_known_is_asked_for(tmp_path):
    path = write(tmp_path / "a.shp", {"name": ["улица Ленина"]}, encoding="cp1251")
    (tmp_path / "a.cpg").unlink()
    with pytest.raises(UserError, match=r"encoding.*\.cpg file.*UTF-8"):
        check_roads(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_geojson_as_windows_saves_it(tmp_path, encoding):
    assert streets(geojson(tmp_path, {"name": "Mühlenstraße"}, encoding=encoding)) == ["Mühlenstraße"]


def test_a_feature_that_gdal_would_drop_is_not_lost_without_a_word(tmp_path):
    path = geojson(tmp_path, {"name": "A", "geometry": {"a": 1}}, {"name": "B"})
    assert streets(path) == ["A", "B"]
    path.write_bytes(path.read_bytes().replace(b'"Feature"', b'"feature"', 1))
    with pytest.raises(UserError, match='is not "Feature"'):
        streets(path)


def test_rubbish_in_a_column_that_is_not_used_does_no_harm(tmp_path):
    columns = {"name": ["Main Street"], "paved": np.array(["2019-05-01"], "datetime64[D]"), "note": ["abc"]}
    path, table = write(tmp_path / "a.shp", columns), tmp_path / "a.dbf"
    table.write_bytes(table.read_bytes().replace(b"20190501", b"00000101").replace(b"abc", b"\xff\x81\xfe"))
    assert streets(path) == ["Main Street"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["Town data/2026/Lines.shp"], 1),
        (["gis_osm_railways_free_1.shp", "gis_osm_roads_free_1.shp", "gis_osm_waterways_free_1.shp"], 1),
        (["data/SU_RoadLink.shp", "data/SZ_RoadLink.shp"], 2),
        (["Data/oproad_gb.gpkg"], 1),
        (["Town.gdb"], 1),
        (["export.geojson"], 1),
    ],
)
def test_any_zip(tmp_path, files, expected):
    for row, name in enumerate(files):
        write(tmp_path / "in" / name, {"name": ["Canal" if "ways" in name else "Main Street"]}, [line(row)])
    with zipfile.ZipFile(tmp_path / "roads (1).ZIP", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in (tmp_path / "in").rglob("*"):
            archive.write(path, path.relative_to(tmp_path / "in"))
            archive.writestr(f"__MACOSX/{path.parent.relative_to(tmp_path)}/._{path.name}", "resource fork")
    assert streets(tmp_path / "roads (1).ZIP") == ["Main Street"] * expected


@pytest.mark.parametrize("name", ["a.gpkg", "a.shp", "a.geojson"])
def test_only_the_streets_near_the_drive_are_read_but_those_whole(tmp_path, monkeypatch, name):
    monkeypatch.setattr(layers, "CHUNK_ROWS", 4)
    long_road = [[place(east, 0), place(east + 2000, 0)] for east in range(-10_000, 10_000, 2000)]
    far = [[place(0, 9000), place(100, 9000)], [place(500, 9000), place(900, 9000)]]
    columns = {"name": ["Far Lane", "Long Road"] + ["LONG ROAD", "Long Road"] * 5, "id": list("77abcde7fghi")}
    roads = read_roads(write(tmp_path / name, columns, far + long_road), near=HERE)
    assert [round(road.start_m, -1) for road in roads] == list(range(0, 20_000, 2000)) and roads[5].key == "7~3"
    assert read_roads(tmp_path / name, near=np.array([(-70.0, -33.0)])) == []


def osm(folder, *elements):
    text = f'<?xml version="1.0" encoding="ISO-8859-1"?><osm version="0.6">{"".join(elements)}</osm>'
    (folder / "a.osm").write_text(text, "latin-1")
    return folder / "a.osm"


def way(number, nodes, more="", **tags):
    inside = "".join(f'<nd ref="{node}"/>' for node in nodes) + "".join(
        f'<tag k="{k}" v="{v}"/>' for k, v in tags.items()
    )
    return f'<way id="{number}" {more}>{inside}</way>'


def test_openstreetmap_as_overpass_and_josm_write_it(tmp_path):
    nodes = [f'<node id="{node}" lat="50.{abs(node)}" lon="14.0"/>' for node in (9, -2, 5, 1, 7)]
    own_geometry = way(14, [], highway="road").replace("<tag", '<nd lat="51" lon="14"/><nd lat="51" lon="15"/><tag')
    ways = [
        way(11, [9, -2], highway="primary", ref="D1", oneway="-1", width="7.5"),
        way(12, [9, 5], highway="footway"),
        way(-13, [1, 5, 404, 7, 9], highway="service", name="Ö"),
        way(15, [1, 9], 'action="delete"', highway="primary"),
    ]
    roads = read_roads(osm(tmp_path, *ways, own_geometry, *nodes))
    assert [(r.key, r.name, r.forward, r.road_class, r.width_m, r.positions[:, 1].tolist()) for r in roads] == [
        ("11", "D1", False, "primary", 7.5, [50.9, 50.2]),
        ("-13", "Ö", True, "service", None, [50.1, 50.5]),
        ("-13~2", "Ö", True, "service", None, [50.7, 50.9]),
        ("14", None, True, "road", None, [51, 51]),
    ]
    with pytest.raises(UserError, match="without their nodes"):
        check_roads(osm(tmp_path, *ways))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.geojson", {"type": "Point", "coordinates": [14, 50]}, "holds no roads"),
        ("a.geojson", {"type": "LineString", "coordinates": [[5e5, 5e6], [5e5, 6e6]]}, "is not in degrees"),
        ("a.osm.pbf", "words", "cannot be read.*download or export it again"),
        ("a.osm", "words", "cannot be read.*download or export it again"),
        ("a.zip", "words", "cannot be read.*download or export it again"),
        ("a.shp", "words", "lacks its .shx file"),
        ("a.txt", "words", "is not a road network"),
    ],
)
def test_what_is_no_network_is_refused_before_the_scan(tmp_path, name, content, message):
    (tmp_path / name).write_text(json.dumps(content))
    with pytest.raises(UserError, match=message) as error:
        check_roads(tmp_path / name)
    assert "UTF-8" not in str(error.value)
