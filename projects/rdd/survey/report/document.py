"""Puts the page together from its template, styles, scripts and libraries."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from rdd.survey.exports.results import SurveyResults
from rdd.survey.report.data import page_data

PAGE = Path(__file__).parent


def fill_page(results: SurveyResults, inside: dict[str, str] | None = None) -> str:
    """With the addresses of pictures that are `inside` it, the page looks for none in its folder."""
    environment = Environment(loader=FileSystemLoader(PAGE), autoescape=True, undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("report.html").render(
        data=page_data(results),
        recordings=results.recordings,
        days=sorted({recording["start"][:10] for recording in results.recordings if recording["start"]}),
        problems=results.problems,
        warnings=results.warnings,
        samples=results.samples,
        model=" and ".join(results.models),
        spacing=results.spacing,
        inside=inside,
        libraries=_read_libraries,
    )


def _read_libraries(pattern: str) -> dict[str, str]:
    """As their makers publish them, so never through the template engine."""
    paths = sorted(PAGE.glob(f"libraries/*/{pattern}"))
    return {f"{path.parent.name}/{path.name}": path.read_text(encoding="utf-8") for path in paths}
