"""The server: for a folder of surveys, or for one survey alone."""

import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError

from rdd.errors import UserError
from rdd.survey.app.guard import LOOPBACK, Guard
from rdd.survey.app.live import LiveSurvey
from rdd.survey.app.pages import render, to_json
from rdd.survey.app.routes.start import start_routes
from rdd.survey.app.routes.survey import survey_routes
from rdd.survey.app.wording import explain
from rdd.survey.app.workspace import Workspace

SHUTDOWN_SECONDS = 2


class Server:
    """Listens as soon as it is created, so a browser can be sent to its `address` before `run`."""

    def __init__(self, port: int, on_close: Callable[[], object]) -> None:
        try:
            self._socket = socket.create_server((LOOPBACK, port))
        except OSError as error:
            raise UserError(f"Port {port} cannot be used ({error.strerror}): choose another --port.") from error
        self.port, self._on_close, token = self._socket.getsockname()[1], on_close, secrets.token_urlsafe(24)
        self.address = f"http://{LOOPBACK}:{self.port}/?token={token}"
        self.app = FastAPI(openapi_url=None)
        for kind in (UserError, OSError, RequestValidationError):
            self.app.add_exception_handler(kind, _answer_mistake)
        config = uvicorn.Config(
            Guard(self.app, token, self.port),
            ws="none",
            lifespan="off",
            log_config=None,  # a line for each picture would bury the address
            proxy_headers=False,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        self._uvicorn = uvicorn.Server(config)

    def run(self) -> None:
        try:
            with self._socket, suppress(KeyboardInterrupt):
                self._uvicorn.run([self._socket])
        finally:
            self._on_close()

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def serve_folder(workspace: Workspace, port: int) -> Server:
    server = Server(port, workspace.close)
    server.app.include_router(start_routes(workspace, server.stop))
    server.app.include_router(survey_routes(workspace.open, workspace.folder), prefix="/surveys/{name}")
    return server


def serve_survey(folder: Path, port: int) -> Server:
    live = LiveSurvey(folder)
    live.catch_up()
    server = Server(port, live.close)
    server.app.include_router(survey_routes(lambda: live, None))
    return server


def _answer_mistake(request: Request, error: Exception) -> Response:
    message = explain(error)
    if "text/html" in request.headers.get("accept", ""):
        return render("mistake.html", HTTPStatus.BAD_REQUEST, message=message)
    return to_json({"mistake": message}, HTTPStatus.BAD_REQUEST)
