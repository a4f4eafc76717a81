"""Puts the page together from its template, styles, scripts and libraries."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rdd.survey.report.page.data import page_data
from rdd.survey.report.page.one_file import pictures_element
from rdd.survey.report.results import SurveyResults

PAGE = Path(__file__).parent


def fill_page(
    key: str, results: SurveyResults, recordings: Sequence[dict[str, Any]], problems: Sequence[str], spacing: float
) -> str:
    """`key` tells this survey's corrections from another's, in the browser's storage and in their file."""
    environment = Environment(loader=FileSystemLoader(PAGE), autoescape=True, undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("report.html").render(
        data=page_data(key, results, recordings),
        recordings=recordings,
        days=sorted({recording["start"][:10] for recording in recordings if recording["start"]}),
        problems=problems,
        warnings=results.warnings,
        samples=results.samples,
        model=" and ".join(results.models),
        spacing=spacing,
        pictures=pictures_element({}),
        libraries=_read_libraries,
    )


def _read_libraries(pattern: str) -> dict[str, str]:
    """As their makers publish them, so never through the template engine."""
    paths = sorted(PAGE.glob(f"libraries/*/{pattern}"))
    return {f"{path.parent.name}/{path.name}": path.read_text(encoding="utf-8") for path in paths}
