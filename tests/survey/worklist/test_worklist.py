import csv
import shutil
import subprocess
from decimal import Decimal
from pathlib import Path

import gpxpy
import openpyxl
import pytest

from rdd.errors import UserError
from rdd.survey.amounts import parse_amount
from rdd.survey.records import Correction, Field
from rdd.survey.worklist.rates import read_rates
from survey import outings
from survey.outings import rows

STREET = '=1+1 <b>Rue & "Ö"'


@pytest.fixture(autouse=True)
def town(tmp_path):
    names = ["D00", "D40", "D40", "D40", "Repair", "D40"]
    defects = [(25 + 50 * index, name, 0.9) for index, name in enumerate(names)]
    drive = outings.drive(outings.through((0, 0), (400, 0)), defects, 1, noise=0, ahead=(0, 0))
    drive.observations[0].extent, drive.observations[2].extent = (2.5, 0.1), (1, 0.8)
    drive.observations[5].camera = drive.observations[5].route = None
    drive.observations[3].identify(drive.key)
    rejected = Correction(1, "rejected", "event", Field.STATUS, drive.observations[3].id)
    roads = [outings.road(STREET, (0, 0), (400, 0), key="007")]
    outings.store(tmp_path / "town", drive, roads=roads, corrections=[rejected])
    rates = "Class;Unit;Rate\npothole;m²;80,50 €\nD40;each;1.200,00\nD00;m;4\n"
    (tmp_path / "rates.csv").write_text(rates, encoding="utf-8")


def test_the_list_is_worst_first_with_quantities_and_costs(rdd):
    assert "Jobs: 4, costing 2,474.40" in rdd("worklist town --rates rates.csv --out list.csv")[1]
    assert [(row["id"], row["quantity"], row["unit"], row["cost"]) for row in rows("list.csv")] == [
        *[("3", "0.8", "m2", "64.40"), ("2", "1", "each", "1200.00")],
        *[("6", "1", "each", "1200.00"), ("1", "2.5", "m", "10.00")],
    ]
    assert rows("list.csv")[0]["street"] == "'" + STREET


@pytest.mark.parametrize(("option", "count"), [("--top 3", 3), ("--budget 1264.40", 2), ("--budget 1264.39", 1)])
def test_the_list_ends_at_the_top_or_the_budget(rdd, option, count):
    rdd(f"worklist town {option} --rates rates.csv --out list.csv")
    assert [row["id"] for row in rows("list.csv")] == ["3", "2", "6"][:count]


def test_the_workbook_has_text_as_text_pictures_and_links(rdd):
    rdd("worklist town --rates rates.csv --out list.xlsx")
    sheet = openpyxl.load_workbook("list.xlsx").active
    cells = {name.value: cell for name, cell in zip(sheet[1], sheet[2], strict=True)}
    assert (cells["street"].value, cells["street"].data_type, cells["road_id"].value) == (STREET, "s", "007")
    longitude, latitude = outings.place(125, 0)
    assert cells["map"].hyperlink.target.endswith(f"{latitude:.6f}%2C{longitude:.6f}")
    assert cells["cost"].value == 64.4 and len(sheet._images) == 4


def test_a_broken_picture_is_named_and_costs_only_itself(rdd):
    broken = Path("town", rows("town/defects.csv")[0]["picture"])
    broken.write_bytes(broken.read_bytes()[:300])
    Path("town/defects.geojson").write_text("No export is read.")
    status, printed = rdd("worklist town --out list.xlsx")
    assert status == 1 and broken.name in printed and len(openpyxl.load_workbook("list.xlsx").active._images) == 3


def test_a_phone_gets_the_jobs_that_have_a_position(rdd):
    assert "1 jobs have no position" in rdd("worklist town --out list.gpx")[1]
    first, *others = gpxpy.parse(Path("list.gpx").read_text(encoding="utf-8")).waypoints
    assert (first.name, len(others)) == ("1. pothole", 2) and first.description.startswith(f"{STREET}, at 125 m")
    rdd("worklist town --out list.kml")
    assert "&amp;lt;b&amp;gt;" in Path("list.kml").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("ogr2ogr"), reason="GDAL's ogr2ogr is not installed")
@pytest.mark.parametrize("name", ["list.gpx", "list.kml", "list.gpkg", "later/changes.geojson"])
def test_gdal_opens_each_geographic_file(rdd, name):
    rdd(f"worklist town --out {name}" if "list" in name else "survey town --since town --out later")
    command = ["ogr2ogr", "-f", "CSV", "/vsistdout/", name, *["waypoints"] * ("gpx" in name), "-lco", "GEOMETRY=AS_XY"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    places = [[float(row["X"]), float(row["Y"])] for row in csv.DictReader(done.stdout.splitlines()) if row["X"]]
    assert pytest.approx(outings.place(125, 0), abs=2e-6) in places and not done.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--budget 9000 --out list.csv", "add --rates"),
        ("--budget 9000 --rates few.csv --out list.csv", "add a rate for D40, in m2 or each"),
        ("--rates town/defects.csv --out list.csv", "with the columns class, unit, rate"),
        ("--out list.pdf", "choose from .xlsx"),
        ("--out rates.csv", "already exists"),
    ],
)
def test_mistakes_write_nothing(rdd, options, message):
    Path("few.csv").write_text("class,unit,rate\nD00,m,4\n")
    status, printed = rdd(f"worklist town {options}")
    assert status == 2 and message in printed and not list(Path().glob("*list*"))


def test_amounts_are_read_as_people_write_them_and_never_guessed():
    for text in ("1200.5", "1200,50", "$1,200.50", "1.200,50 €", "CHF 1'200.50", "1 200,50"):
        assert parse_amount(text, "") == Decimal("1200.5")
    for text in ("1,200", "1.200", "-5", "nan", "5k", ""):
        with pytest.raises(UserError):
            parse_amount(text, "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_a_short_table_of_rates_keeps_its_signs(tmp_path, encoding):
    (tmp_path / "short.csv").write_text("class,unit,rate\nD40,m²,£5\nFaïençé,m,2 €\n", encoding=encoding)
    assert read_rates(tmp_path / "short.csv") == {("d40", "m2"): 5, ("faïençé", "m"): 2}
