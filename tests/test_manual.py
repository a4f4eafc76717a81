"""The manual's links, index, pictures and generated reference."""

import json
import re
from urllib.parse import unquote

import pytest

import command_reference
import pages
import rdd
from training_helpers import REPOSITORY, run_rdd

DOCS = REPOSITORY / "docs"
PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("benchmarks/**/*.md"), *DOCS.rglob("*.md")])


def prose(page):
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them. `mkdocs build --strict` checks its own."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    for target in re.findall(r"\]\(([^)]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if not target.startswith(("http://", "https://")):
            name, _, anchor = unquote(target).partition("#")
            yield (page.parent / name).resolve() if name else page.resolve(), anchor


@pytest.mark.parametrize("page", [*PAGES, DOCS / "notebook.ipynb"], ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = [link for link in links(page) if not link[0].exists() or (link[1] and link[1] not in anchors(link[0]))]
    assert not broken


def test_the_pages_that_the_source_names_exist():
    for folder in ("projects", "configs", "tools", "benchmarks"):
        for source in (REPOSITORY / folder).rglob("*.py"):
            for name, anchor in re.findall(r"\b(docs/[\w/-]+\.md)(?:#([\w-]+))?", source.read_text(encoding="utf-8")):
                assert (REPOSITORY / name).exists(), (source, name)
                assert not anchor or anchor in anchors(REPOSITORY / name), (source, name, anchor)


def test_the_index_lists_every_page():
    listed = {file for file, _ in links(DOCS / "index.md")}
    assert {page.resolve() for page in DOCS.rglob("*.md") if page.name != "index.md"} <= listed


def test_the_pictures_are_all_used_and_under_2_mb_together():
    pictures = {path.resolve() for path in (DOCS / "images").iterdir()}
    assert pictures <= {file for page in PAGES for file, _ in links(page)}
    assert sum(path.stat().st_size for path in pictures) < 2_000_000


def test_the_command_reference_is_the_commands_own_help():
    is_current = command_reference.PAGE.read_text(encoding="utf-8") == command_reference.reference()
    assert is_current, "docs/reference/commands.md is out of date: run `python tools/docs/command_reference.py`."


def test_the_tutorial_quotes_the_papers_config():
    assert pages.read("configs/rdd_yolo_v8x.py") in pages.read("docs/tutorials/new_block.md")


def test_the_version_is_the_changelogs_latest():
    latest = re.search(r"^## (\d+\.\d+\.\d+)", pages.read("CHANGELOG.md"), re.MULTILINE)[1]
    assert run_rdd("--version")[:2] == (0, f"rdd {latest}\n") and rdd.__version__ == latest
