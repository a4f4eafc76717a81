"""The start screen, a new survey and its progress, the chooser of files, and trying a photo."""

import base64
from collections.abc import Callable
from functools import cache
from pathlib import Path

import cv2
from fastapi import APIRouter, Response

from rdd.classes import RDD_CLASSES
from rdd.io.drawing import draw_detections
from rdd.io.images import read_image
from rdd.survey.app.chooser import Kind, list_folder, places
from rdd.survey.app.example.town import EXAMPLE, write_example
from rdd.survey.app.jobs import ClockQuestion
from rdd.survey.app.order import Order, preview
from rdd.survey.app.pages import render, to_json
from rdd.survey.app.routes.files import Content, as_file
from rdd.survey.app.wording import explain
from rdd.survey.app.workspace import Workspace
from rdd.survey.footage.placing import ClockError
from rdd.survey.report.data import describe_classes
from rdd.survey.scan.finder import DefectFinder
from rdd.survey.settings import QUICK_SPACING

PHOTO_SIDE = 1600


def start_routes(workspace: Workspace, stop: Callable[[], object]) -> APIRouter:
    router, photo_detector = APIRouter(), cache(workspace.load_detector)

    @router.get("/")
    def start_page() -> Response:
        return render("start.html", folder=workspace.folder)

    @router.get("/new")
    def order_page(name: str = "") -> Response:
        """The form for a new survey, or for the one called `name`. An unfinished order fills it in."""
        job = workspace.jobs.get(name)
        order = job.record.order.model_dump(mode="json") if job and not job.is_done else None
        return render("order.html", name=name, taken=workspace.finished(), order=order, quick_spacing=QUICK_SPACING)

    @router.get("/progress/{name}")
    def progress_page(name: str) -> Response:
        workspace.job(name)
        return render("progress.html", name=name, classes=describe_classes(RDD_CLASSES))

    @router.get("/photo")
    def photo_page() -> Response:
        return render("photo.html")

    @router.get("/api/surveys")
    def surveys() -> Response:
        return to_json(workspace.overview())

    @router.get("/api/files")
    def files(kind: Kind, path: str = "") -> Response:
        return to_json(list_folder(Path(path or workspace.folder), kind) | {"places": places(workspace.folder)})

    @router.post("/api/preview")
    def look_at(order: Order) -> Response:
        try:
            return to_json(preview(order.additions(workspace.load_detector)))
        except ClockError as error:
            return to_json({"question": ClockQuestion(cause=explain(error), suggested=error.suggested).model_dump()})

    @router.post("/api/jobs")
    def start_job(order: Order) -> None:
        workspace.start(order)

    @router.get("/api/jobs/{name}")
    def progress(name: str, found: int = 0) -> Response:
        return to_json(workspace.job(name).progress(found) | {"canOpen": name in workspace.finished()})

    @router.post("/api/jobs/{name}/stop")
    def stop_job(name: str) -> None:
        workspace.job(name).stop()

    @router.post("/api/jobs/{name}/dismiss")
    def dismiss_job(name: str) -> None:
        workspace.dismiss(name)

    @router.post("/api/example")
    def example() -> str:
        if EXAMPLE not in workspace.finished():
            write_example(workspace.folder / EXAMPLE)
        return EXAMPLE

    @router.post("/api/photo")
    def try_photo(filename: str, content: Content = b"") -> Response:
        with as_file(filename, content) as path:
            return to_json(_look_at_photo(path, photo_detector()))

    @router.post("/api/quit")
    def quit_app() -> None:
        stop()

    return router


def _look_at_photo(path: Path, detector: DefectFinder) -> dict[str, object]:
    pixels, (found,) = read_image(path, PHOTO_SIDE).pixels, detector.predict([path])
    assert found.scores is not None
    found = found[found.scores >= detector.score_thr]
    encoded = cv2.imencode(".jpg", draw_detections(pixels, found))[1].tobytes()
    kinds = [kind | {"count": found.names.count(kind["name"])} for kind in describe_classes(detector.classes)]
    return {"picture": "data:image/jpeg;base64," + base64.b64encode(encoded).decode(), "classes": kinds}
