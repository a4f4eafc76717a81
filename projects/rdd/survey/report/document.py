"""Puts the page together from its template, styles, scripts and libraries."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps

from rdd.survey.exports.results import SurveyResults
from rdd.survey.report.data import page_data

PAGE = Path(__file__).parent
# Raise this when the scripts need other data, so that the app does not use the data of an older report.
DATA_VERSION = 2


def fill_page(results: SurveyResults, inside: dict[str, str] | None = None) -> str:
    """The report's HTML. If `inside` maps pictures to data URLs, the page does not look in its folder."""
    return templates().get_template("report.html").render(page_values(results), inside=inside, is_live=False)


def page_values(results: SurveyResults) -> dict[str, Any]:
    """What the template shows of a survey."""
    about = {
        "version": DATA_VERSION,
        "recordings": results.recordings,
        "problems": results.problems,
        "warnings": results.warnings,
        "samples": results.samples,
        "model": " and ".join(results.models),
        "spacing": results.spacing,
        "is_compared": results.is_compared,
    }
    return {"about": about, "data": str(htmlsafe_json_dumps(page_data(results), separators=(",", ":")))}


def values_in(page: str) -> dict[str, Any] | None:
    """The `page_values` in a report's HTML, or None if they are of another version. Each part ends at its first <."""
    parts = {}
    for name in ("about", "data"):
        if (start := page.find(tag := f'<script type="application/json" id="{name}">')) < 0:
            return None
        parts[name] = page[start + len(tag) : page.index("<", start + len(tag))]
    about = json.loads(parts["about"])
    return {"about": about, "data": parts["data"]} if about["version"] == DATA_VERSION else None


@cache
def templates(*more: Path) -> Environment:
    """The templates of the report, and those in `more` folders that extend them."""
    environment = Environment(loader=FileSystemLoader([PAGE, *more]), autoescape=True, undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals["libraries"] = _read_libraries
    return environment


def _read_libraries(pattern: str) -> dict[str, str]:
    """The libraries' files, unchanged: they do not go through the template engine."""
    paths = sorted(PAGE.glob(f"libraries/*/{pattern}"))
    return {f"{path.parent.name}/{path.name}": path.read_text(encoding="utf-8") for path in paths}
