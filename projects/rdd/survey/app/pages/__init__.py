"""The app's own pages, and what it adds to the report."""

import json
from http import HTTPStatus
from pathlib import Path
from typing import Any

from fastapi import Response
from fastapi.responses import HTMLResponse

from rdd.survey.report.document import templates

FOLDER = Path(__file__).parent


def render(template: str, status: int = HTTPStatus.OK, **values: Any) -> Response:
    return HTMLResponse(templates(FOLDER).get_template(template).render(**values).encode(errors="replace"), status)


def to_json(content: object, status: int = HTTPStatus.OK) -> Response:
    """A JSON response in ASCII, which can also carry a file name with invalid bytes."""
    return Response(json.dumps(content, separators=(",", ":"), default=str), status, media_type="application/json")
