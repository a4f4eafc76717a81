import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rdd.io.spreadsheet import as_text, from_text


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-a.jpg", "@SUM(A1)", "\t=1", " =1"])
def test_formulas_are_marked(cell):
    assert as_text(cell) == "'" + cell


@pytest.mark.parametrize("cell", ["", "D00", "a=b.jpg", "道路.jpg"])
def test_plain_text_is_left_alone(cell):
    assert as_text(cell) == cell


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("'=+-@ \t\ra"))
def test_every_cell_comes_back(cell):
    assert from_text(as_text(cell)) == cell
