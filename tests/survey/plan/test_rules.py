from decimal import Decimal

import openpyxl
import pytest

from rdd.errors import UserError
from rdd.survey.plan.rules import COLUMNS, EXAMPLE, Treatment, read_rules, rule_rows, rules_from_rows
from rdd.survey.plan.writing import write_rules
from survey.plan.networks import rules

HEADER = ",".join(COLUMNS[:-1]) + "\n"
OTHER = ",,,,,,,,,other,6,1\n"


@pytest.mark.parametrize("name", ["rules.csv", "rules.xlsx"])
@pytest.mark.parametrize("given", [EXAMPLE, rules((1.125, 1200, 25.5, None))])
def test_rules_come_back_as_they_were_written(tmp_path, name, given):
    write_rules(tmp_path / name, given)
    assert read_rules(tmp_path / name) == given == rules_from_rows(rule_rows(given))


def test_the_example_invents_no_price():
    assert [rule.rate for rule in EXAMPLE.treatments.values()] == [None] * 4


def test_rules_as_a_european_spreadsheet_saves_them(tmp_path):
    text = "Our rules\n\n" + HEADER.replace(",", ";").replace("_", " ").title()
    text += "Resurfacing;22,5 %;;per m²;1.200,50 €;100 m;;100%;;A Road;7,3 m;2\nCrack-sealing;5;;m;;;;30;;Other;6;1\n"
    (tmp_path / "rules.csv").write_text(text, encoding="cp1252")
    found = read_rules(tmp_path / "rules.csv")
    assert list(found.treatments) == ["crack sealing", "resurfacing"]
    rule = found.treatments[Treatment.RESURFACING]
    assert (rule.cracked_percent, rule.unit, rule.rate, rule.least_length_m) == (22.5, "m2", Decimal("1200.5"), 100)
    assert (found.road_class("a road").width_m, found.road_class("B Road").width_m) == (7.3, 6)


def test_a_cell_that_shows_a_percentage_is_read_as_it_shows(tmp_path):
    write_rules(path := tmp_path / "rules.xlsx", EXAMPLE)
    book = openpyxl.load_workbook(path)
    book.active["B2"].value, book.active["B2"].number_format = 0.07, "0%"
    book.save(path)
    assert read_rules(path).treatments[Treatment.CRACK_SEALING].cracked_percent == 7


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("patchng,10,,m2,,,,60", "line 3, has the treatment 'patchng'.* Did you mean patching"),
        ("patching,110,,m2,,,,60", "line 3, has the cracked_percent 110: write a number from 0 to 100"),
        ("patching,ten,,m2,,,,60", "line 3, has the cracked_percent 'ten'"),
        ("patching,10,-1,m2,,,,60", "line 3, has the potholes_per_100m '-1'"),
        ("patching,10,,m,,,,60", "line 3, has the unit 'm': write m2, each"),
        ('patching,10,,m2,"1,200",,,60', "line 3, has the rate '1,200', which may be thousands or decimals"),
        ("patching,10,,m2,,,,", "line 3, has no score_removed_percent"),
        ("patching,10,,m2,,,,60\npatching,11,,m2,,,,60", "line 4, has a second rule for patching"),
        (",,,,,,,,,primary,0,1", "line 3, has the width_m 0: write a number from 1 to 60"),
        (",,,,,,,,,,7,1", "line 3, has a width or a weight, but no road_class"),
        (",,,,,,,,,Other,7,1", "line 3, has the road_class 'Other' again"),
        ("patching,10,,m2,,100,,60,50", "line 3, has a greatest_length_m under its least_length_m"),
        ("", "has no treatment"),
    ],
)
def test_a_bad_file_names_its_line(tmp_path, rows, message):
    (tmp_path / "rules.csv").write_text(HEADER + OTHER + rows)
    with pytest.raises(UserError, match=message):
        read_rules(tmp_path / "rules.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + "patching,10,,m2,,,,60", "has no road_class other"),
        (HEADER.replace("unit,", ""), "is not a table with the columns .*: add unit"),
        (HEADER.replace("unit,", "unit,Rate,"), "has two columns named rate"),
        ("PK\3\4 cut off", "is not an .xlsx workbook, or is damaged"),
    ],
)
def test_what_is_no_table_of_rules_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "rules.csv").write_text(content)
    with pytest.raises(UserError, match=message):
        read_rules(tmp_path / "rules.csv")
