import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pyogrio
import pytest
import shapely
from lxml import etree

from rdd.survey.store import geopackage
from survey import outings

VALIDATOR = ["/usr/bin/python3", "-m", "osgeo_utils.samples.validate_gpkg"]


@pytest.fixture
def town(tmp_path):
    way, defects = outings.through((0, 0), (300, 0)), [(50, "D40", 0.9), (150, "D00", 0.9), (250, "D20", 0.9)]
    now, before = (outings.drive(way, defects, seed, noise=1) for seed in (2, 1))
    now.observations[2].camera = now.observations[2].route = None
    roads = [outings.road("Mühlenstraße", (0, 0), (300, 0)), outings.road("Low Road", (0, 99), (300, 99))]
    outings.store(tmp_path / "town", now, roads=roads, earlier=[before])
    key = outings.survey_id(tmp_path / "town")
    (tmp_path / "fix.csv").write_text(f"survey,id,status,class\n{key},1,rejected,\n")
    return tmp_path / "town/survey.gpkg"


def layer(path, name):
    meta, _, shapes, values = pyogrio.raw.read(path, layer=name)
    assert meta["crs"] == "EPSG:4326"
    return dict(zip(meta["fields"], (column.tolist() for column in values), strict=True)), shapely.from_wkb(shapes)


def test_gdal_reads_the_layers_as_the_exports_have_them_and_each_has_a_style(town):
    for name in ("defects", "stretches", "streets"):
        (fields, shapes), rows = layer(town, name), outings.rows(town.with_name(f"{name}.csv"))
        assert [street or "" for street in fields["street"]] == [row["street"] for row in rows]
        assert fields["score"][0] == float(rows[0]["score"])
        assert shapely.get_coordinates(shapes)[0] == pytest.approx(outings.place(20, 0), abs=5e-4)
    with closing(sqlite3.connect(town)) as database:
        styles = dict(database.execute("SELECT f_table_name, styleQML FROM layer_styles WHERE useAsDefault"))
        assert database.execute("PRAGMA journal_mode").fetchone() == ("delete",)
    assert styles.keys() == {"defects", "stretches", "streets"}
    assert "pothole" in etree.fromstring(styles["defects"]).xpath("//category/@label")


@pytest.mark.slow
def test_gdals_validator_accepts_it_also_after_a_gis_has_worked_on_it(rdd, town):
    if not (Path(VALIDATOR[0]).exists() and b"Usage" in subprocess.run(VALIDATOR, capture_output=True).stdout):
        pytest.skip("Debian's python3-gdal is not installed")
    subprocess.run([*VALIDATOR, "--extra", "--warning-as-error", town], check=True)
    subprocess.run(["ogrinfo", "-q", town, "-sql", "SELECT CreateSpatialIndex('defects', 'geom')"], check=True)
    subprocess.run(["ogr2ogr", "-update", "-nln", "mine", town, town.with_name("defects.geojson")], check=True)
    assert rdd("review town fix.csv")[0] == 0
    subprocess.run([*VALIDATOR, town], check=True)
    assert layer(town, "defects")[0]["id"] == [2, 3] and len(layer(town, "mine")[1]) == 3


@pytest.mark.parametrize("mode", ["delete", "wal"])
def test_it_is_written_while_a_gis_has_it_open_or_the_command_says_why_not(rdd, town, monkeypatch, mode):
    monkeypatch.setattr(geopackage, "WAIT_SECONDS", 0.05)
    with closing(sqlite3.connect(town, isolation_level=None)) as gis:
        gis.execute(f"PRAGMA journal_mode = {mode}")
        gis.execute("BEGIN IMMEDIATE")
        status, printed = rdd("review town fix.csv")
        assert status == 2 and "survey.gpkg is locked by another program" in printed
        gis.execute("COMMIT")
        assert rdd("review town fix.csv")[0] == 0
        assert gis.execute("SELECT id FROM defects").fetchall() == [(2,), (3,)]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("UPDATE observations SET picture = '../private.jpg'", "a picture is outside"),
        ("UPDATE settings SET value = '99' WHERE name = 'format'", "later version"),
        ("DROP TABLE routes", "is damaged"),
        ("DELETE FROM numbers", "is damaged"),
        (None, "is damaged"),
    ],
)
def test_a_damaged_store_is_a_message(rdd, town, damage, message):
    if damage:
        with closing(sqlite3.connect(town, isolation_level=None)) as database:
            database.execute(damage)
    else:
        shutil.copy(town.with_name("defects.csv"), town)
    status, printed = rdd("survey town --out other")
    assert status == 2 and message in printed
