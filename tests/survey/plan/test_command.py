import shutil
import subprocess
from pathlib import Path

import openpyxl
import pyogrio
import pytest
import shapely
from pyproj import Geod

from rdd.survey.plan.writing import write_rules
from rdd.survey.records import Visibility
from survey import outings
from survey.outings import rows
from survey.plan.networks import rules

STREET = '=1+1 <b>Rue & "Ö"'
BUDGET = "--rules rules.csv --budget 20000 --years 2"


def cracked(metres):
    return [40, 40, 0, 0, 0, 12, Visibility.DARK, Visibility.DARK, 30, 30, 30, 0, 0, 25, 0, 0][int(metres // 50)]


@pytest.fixture(autouse=True)
def town(tmp_path):
    drive = outings.drive(outings.through((0, 0), (790, 0)), [(275, "D40", 0.9)], 1, noise=0, cracked=cracked)
    roads = [outings.road(STREET, (0, 0), (400, 0), key="1"), outings.road(STREET, (800, 0), (400, 0), key="2")]
    outings.store(tmp_path / "town", drive, roads=roads)
    write_rules(tmp_path / "rules.csv", rules())


def summary(path):
    return {row[0]: row[1:] for row in openpyxl.load_workbook(path, data_only=True)["Summary"].values}


def test_a_programme_over_two_years(rdd):
    status, printed = rdd(f"plan town {BUDGET} --out plan.csv")
    assert [(row["from_m"], row["to_m"], row["treatment"], row["year"]) for row in rows("plan.csv")] == [
        ("0.0", "100.0", "resurfacing", "1"),
        ("250.0", "300.0", "patching", "1"),
        ("650.0", "700.0", "resurfacing", "2"),
        ("400.0", "550.0", "resurfacing", ""),
    ]
    assert [row["cost"] for row in rows("plan.csv") if row["treatment"] != "patching"] == [
        "15000.00",
        "7500.00",
        "22500.00",
    ]
    assert status == 0 and rows("plan.csv")[0]["street"] == "'" + STREET
    assert "Put off: 1 section, 150 m, costing 22,500.00" in printed and "300 to 400 m (dark)" in printed


def test_without_rates_there_are_quantities_and_no_prices(rdd):
    assert rdd("plan --write-rules example.csv")[0] == 0
    rdd("plan town --rules example.csv --out same.csv")
    assert "No cost for patching, resurfacing" in rdd("plan town --out plan.csv")[1]
    assert rows("plan.csv") == rows("same.csv")
    assert all(float(row["quantity"]) > 0 and row["cost"] == row["year"] == "" for row in rows("plan.csv"))


def test_the_workbook_has_text_as_text_a_chart_and_the_csvs_totals(rdd):
    rdd(f"plan town {BUDGET} --out plan.csv")
    rdd(f"plan town {BUDGET} --out plan.xlsx")
    book, totals = openpyxl.load_workbook("plan.xlsx"), summary("plan.xlsx")
    assert (book["Sections"]["B2"].value, book["Sections"]["B2"].data_type) == (STREET, "s")
    assert len(book["Summary"]._charts) == 1 and any("scipy.optimize.milp" in str(text) for text in totals)
    assert totals["Backlog"][2] == pytest.approx(sum(float(row["cost"]) for row in rows("plan.csv")))
    assert totals["Funded"][2] == pytest.approx(sum(float(row["cost"]) for row in rows("plan.csv") if row["year"]))
    assert [cell.value for cell in book["Not seen"][2]][1:5] == [300, 400, 100, "dark"]
    rdd("plan town --rules plan.xlsx --budget 20000 --years 2 --out again.csv")
    assert rows("again.csv") == rows("plan.csv")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_libreoffice_calculates_the_same_totals_and_follows_a_new_rate(rdd, tmp_path):
    rdd(f"plan town {BUDGET} --out plan.xlsx")
    rdd("plan town --out free.xlsx")
    for name, source, rate in (
        ("same", "plan", 25),
        ("dearer", "plan", 50),
        ("none", "free", None),
        ("one", "free", 1),
    ):
        book = openpyxl.load_workbook(f"{source}.xlsx")  # it drops the stored results
        book["Rules"]["E4"] = rate
        book.save(f"{name}.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    files = ["same.xlsx", "dearer.xlsx", "none.xlsx", "one.xlsx"]
    subprocess.run(["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "new", *files], check=True)
    for calculated, stored in (("new/same.xlsx", "plan.xlsx"), ("new/none.xlsx", "free.xlsx")):
        for name, cells in summary(stored).items():
            assert [cell or None for cell in summary(calculated)[name]] == pytest.approx([c or None for c in cells])
    assert summary("new/dearer.xlsx")["Put off"][2] == 45_000 and summary("new/one.xlsx")["Backlog"][2] == 1800


def test_a_gis_gets_each_section_as_a_line_of_its_length(rdd):
    rdd(f"plan town {BUDGET} --out plan.gpkg")
    for layer, lengths in (("sections", [100, 50, 50, 150]), ("not_seen", [100])):
        _, _, shapes, (stated,) = pyogrio.raw.read("plan.gpkg", layer=layer, columns=["length_m"])
        drawn = [Geod(ellps="WGS84").geometry_length(shape) for shape in shapely.from_wkb(shapes)]
        assert stated.tolist() == lengths == pytest.approx(drawn, abs=0.2)


def test_a_drive_without_roads_is_planned_by_its_lane(rdd):
    outings.store(Path("lane"), outings.drive(outings.through((0, 0), (200, 0)), [], 1, noise=0, cracked=cracked))
    rdd("plan lane --out plan.csv")
    (row,) = rows("plan.csv")
    assert (row["street"], row["quantity"], row["assumed"]) == ("Route 1", "350.0", "width of one lane")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("town --budget 9000 --out plan.csv", "--budget needs your rates"),
        ("town --budget 9000 --rules few.csv --out plan.csv", "a rate for patching"),
        ("town --budget 9,000 --rules rules.csv --out plan.csv", "thousands or decimals"),
        ("town --years 2 --out plan.csv", "add --budget"),
        ("town", "--out"),
        ("town --out plan.pdf", "choose from .xlsx, .csv, .gpkg"),
        ("--write-rules rules.csv", "already exists"),
        ("nowhere --out plan.csv", "holds no survey"),
    ],
)
def test_mistakes_write_nothing(rdd, options, message):
    write_rules(Path("few.csv"), rules((2, None, 25, 90)))
    status, printed = rdd(f"plan {options}")
    assert status == 2 and message in printed and not list(Path().glob("*plan*"))
