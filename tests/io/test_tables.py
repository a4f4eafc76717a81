import csv
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from rdd.io.tables import Table, as_csv

NAMES = ["[a]_b_ & 5% #1 $x^2$ ~", r"*\input{absent}*", "<b>|`c` --d", "two\n\nlines", "Straße", "my_run"]
TABLE = Table(f"From {NAMES[0]}", ["Model", NAMES[1]], [[name, "-0.010 ± 0.002"] for name in NAMES])


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_compiles_whatever_the_names(tmp_path):
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{TABLE.as_latex()}\n\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")


def test_markdown_shows_the_names_as_they_are():
    tokens = MarkdownIt("js-default", {"html": True}).parse(TABLE.as_markdown())
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in cells for child in children} == {"text"}
    assert [children[0].content for children in cells[3::2]] == [name.replace("\n", " ") for name in NAMES]


def test_csv_keeps_names_as_text_and_numbers_as_numbers():
    rows = list(csv.reader(as_csv([{"Model": "=1+1"}, {"Model": "a,b", "@gain": -0.25}]).splitlines()))
    assert rows == [["Model", "'@gain"], ["'=1+1", ""], ["a,b", "-0.25"]]
