"""The report over HTTP on this computer alone, so that it sends the referrer that tile servers ask for."""

from collections.abc import Callable
from functools import lru_cache
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rdd.errors import UserError
from rdd.survey.exports.results import SurveyResults
from rdd.survey.names import REPORT, STORE
from rdd.survey.report.document import fill_page
from rdd.survey.store.pictures import read_picture

LOOPBACK = "127.0.0.1"


def open_server(folder: Path, load: Callable[[], SurveyResults], port: int) -> ThreadingHTTPServer:
    """Gives out the page and the survey's own pictures, and nothing else. It loads anew when the store has changed."""

    @lru_cache(1)
    def contents(stamp: object) -> tuple[bytes, set[str]]:
        results = load()
        return fill_page(results).encode(errors="replace"), results.pictures

    def present() -> tuple[bytes, set[str]]:
        return contents((folder / STORE).exists() and (folder / STORE).stat().st_mtime_ns)

    class ReportHandler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.wfile.write(self.do_HEAD())

        def do_HEAD(self) -> bytes:
            name, (page, pictures) = urlsplit(self.path).path.removeprefix("/"), present()
            content = page if name in ("", REPORT) else read_picture(folder / name) if name in pictures else None
            # Another site can point its own name at loopback, and then read what is served to that name.
            if not content or self.headers.get("Host", "").partition(":")[0] not in (LOOPBACK, "localhost"):
                self.send_error(HTTPStatus.NOT_FOUND)
                return b""
            self.send_response(HTTPStatus.OK)
            self.send_header("Content-Type", "text/html; charset=utf-8" if content is page else "image/jpeg")
            self.send_header("Content-Length", str(len(content)))
            self.send_header("Cache-Control", "no-store")
            self.end_headers()
            return content

        def log_message(self, *_: Any) -> None:
            """A line for each picture would bury the address."""

    present()
    try:
        return ThreadingHTTPServer((LOOPBACK, port), ReportHandler)
    except OSError as error:
        raise UserError(f"Port {port} cannot be used ({error.strerror}): choose another --port.") from error
