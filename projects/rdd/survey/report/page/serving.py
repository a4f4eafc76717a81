"""The report over HTTP on this computer alone, so that it sends the referrer that tile servers ask for."""

from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from rdd.errors import UserError

LOOPBACK = "127.0.0.1"


class ReportHandler(SimpleHTTPRequestHandler):
    """Gives out the page and the folder's pictures, and nothing else."""

    def __init__(self, *args: Any, report: Path) -> None:
        self.report = report
        super().__init__(*args, directory=str(report.parent))

    def send_head(self) -> BytesIO | BinaryIO | None:
        if self.path == "/":
            self.path += self.report.name
        path = Path(self.translate_path(self.path)).resolve()
        is_picture = path.suffix == ".jpg" and path.is_relative_to(self.report.parent) and path.is_file()
        # Another site can point its own name at loopback, and then read what is served to that name.
        is_local = self.headers.get("Host", "").partition(":")[0] in (LOOPBACK, "localhost")
        if is_local and (path == self.report or is_picture):
            return super().send_head()
        self.send_error(HTTPStatus.NOT_FOUND)
        return None

    def end_headers(self) -> None:
        # The next survey served here has pictures of the same names, which may be older.
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, *_: Any) -> None:
        """A line for each picture would bury the address."""


def open_server(report: Path, port: int) -> ThreadingHTTPServer:
    try:
        return ThreadingHTTPServer((LOOPBACK, port), partial(ReportHandler, report=report.resolve()))
    except OSError as error:
        raise UserError(f"Port {port} cannot be used ({error.strerror}): choose another --port.") from error
