"""One survey's page, its pictures and its review."""

from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Body, Depends, Response

from rdd.survey.analysis.rating import Condition
from rdd.survey.app import reviewing
from rdd.survey.app.live import LiveSurvey
from rdd.survey.app.pages import render, to_json
from rdd.survey.app.routes.downloads import download_routes
from rdd.survey.app.routes.files import Content, as_file
from rdd.survey.names import PICTURES, REPORT
from rdd.survey.records import Field
from rdd.survey.review.applying import Effect
from rdd.survey.settings import MOST_PLAN_YEARS
from rdd.survey.store.pictures import read_picture

KEPT_RULES = ".rdd-rules.json"


def survey_routes(find: Callable[..., LiveSurvey], workspace: Path | None) -> APIRouter:
    """Without a `workspace` there are no other surveys, and no files to choose."""
    router, found, has_start = APIRouter(), Depends(find), workspace is not None
    router.include_router(download_routes(find, workspace and workspace / KEPT_RULES))

    @router.get("/")
    @router.get(f"/{REPORT}")
    def page(live: LiveSurvey = found) -> Response:
        name = live.folder.resolve().name
        return render(
            "survey.html",
            **live.page(),
            name=name,
            has_start=has_start,
            is_live=True,
            inside=None,
            most_years=MOST_PLAN_YEARS,
        )

    @router.api_route(f"/{PICTURES}/{{file}}", methods=["GET", "HEAD"])
    def picture(file: str, live: LiveSurvey = found) -> Response:
        name = f"{PICTURES}/{file}"
        if not (content := live.has_picture(name) and read_picture(live.folder / name)):
            return Response(status_code=HTTPStatus.NOT_FOUND)
        return Response(content, media_type="image/png" if name.endswith(".png") else "image/jpeg")

    @router.get("/api/changes")
    def changes(version: str, live: LiveSurvey = found) -> Response:
        return to_json(live.changes(version))

    @router.post("/api/corrections")
    def correct(
        version: str,
        edition: Annotated[str, Body()],
        id: Annotated[int, Body(ge=0, lt=2**63)],
        field: Annotated[Field, Body()],
        value: Annotated[str, Body()],
        live: LiveSurvey = found,
    ) -> Response:
        events = reviewing.correct(live, edition, id, field, value)
        return to_json({"events": events, "changes": live.changes(version)})

    @router.post("/api/ratings")
    def rate(
        version: str,
        stretch: Annotated[int | str, Body()],
        condition: Annotated[Condition | None, Body()] = None,
        live: LiveSurvey = found,
    ) -> Response:
        return to_json({"events": reviewing.rate(live, stretch, condition), "changes": live.changes(version)})

    @router.post("/api/defects")
    def add(
        version: str,
        picture: Annotated[str, Body()],
        box: Annotated[tuple[float, float, float, float], Body()],
        class_name: Annotated[str, Body()],
        live: LiveSurvey = found,
    ) -> Response:
        return to_json({"id": reviewing.add(live, picture, box, class_name), "changes": live.changes(version)})

    @router.post("/api/undo")
    def undo(version: str, events: Annotated[set[str], Body(embed=True)], live: LiveSurvey = found) -> Response:
        return to_json({"events": reviewing.undo(live, events), "changes": live.changes(version)})

    @router.post("/api/loaded")
    def load(version: str, filename: str, content: Content = b"", live: LiveSurvey = found) -> Response:
        with as_file(filename, content) as file:
            events, applied = reviewing.apply_file(live, file)
        kept = {each.decision.number for each in applied if each.effect is Effect.LOST}
        count = len({each.decision.number for each in applied if each.effect is not Effect.LOST})
        return to_json({"events": events, "count": count, "kept": sorted(kept), "changes": live.changes(version)})

    return router
