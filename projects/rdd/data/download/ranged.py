"""A byte range of a file on a web server, read like a local file."""

import io
import re
import time
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from rdd.data import official
from rdd.errors import UserError

TIMEOUT_S = 60
# The pause before each retry. The sequence restarts whenever data arrives.
PAUSES_S = (0.0, 0.0, 1.0, 3.0, 10.0)
# Reading through a gap of up to this size, as between the members of a zip, is cheaper than a new request.
SKIP_BYTES = 4096
_PERMANENT = (400, 401, 404, 410, 416)  # not 403, which a signed address gives when it expires
_CONTENT_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")


class RangedFile(io.RawIOBase):
    """`size` bytes from `start`; without a size, the whole file.

    Reading on from the last position continues one response, and a dropped connection resumes at its byte. Every
    request goes to `url` itself, never to where it redirected before: that address expires within seconds.
    """

    def __init__(self, url: str, start: int = 0, size: int | None = None) -> None:
        self._url, self._start, self._position = url, start, 0
        self._response: HTTPResponse | None = None
        self._size = 1 if size is None else size
        if size is None:
            self.read(1)  # the answer states the length; a signed address may refuse HEAD
            self._size, self._position = self._total, 0
            self._hang_up()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._size)[whence]
        if position < 0:
            raise OSError("seek before the start")
        if self._response is not None and 0 < position - self._position <= SKIP_BYTES:
            self.read(position - self._position)
        elif position != self._position:
            self._hang_up()
        self._position = position
        return position

    def read(self, size: int | None = -1) -> bytes:
        left = self._size - self._position
        wanted = left if size is None or size < 0 else min(size, left)
        chunks = []
        while wanted > 0:
            chunks.append(self._receive(wanted))
            self._position += len(chunks[-1])
            wanted -= len(chunks[-1])
        return b"".join(chunks)

    def close(self) -> None:
        self._hang_up()
        super().close()

    def _hang_up(self) -> None:
        if self._response is not None:
            self._response.close()
            self._response = None

    def _receive(self, limit: int) -> bytes:
        cause, forbidden = "the connection was closed", False
        for pause in PAUSES_S:
            if pause:
                time.sleep(pause)
            try:
                self._response = self._response or self._request()
                if chunk := self._response.read1(limit):
                    return chunk
            except (OSError, HTTPException) as error:
                if isinstance(error, HTTPError) and error.code in _PERMANENT:
                    raise UserError(f"{self._url} answers {error}: give the archive's address with --url.") from error
                cause, forbidden = str(getattr(error, "reason", error)), getattr(error, "code", None) == 403
            self._hang_up()
        if forbidden:
            raise UserError(
                f"{self._url} answers 403 Forbidden: download the archive in a browser from {official.PAGE_URL} and "
                "unpack it with its inner zips, or name a mirror with --url."
            )
        raise UserError(
            f"{self._url} cannot be read ({cause}): check the connection, and run the command again to resume."
        )

    def _request(self) -> HTTPResponse:
        first, last = self._start + self._position, self._start + self._size - 1
        request = Request(self._url, headers={"Range": f"bytes={first}-{last}", "User-Agent": "rdd-yolo"})
        response = urlopen(request, timeout=TIMEOUT_S)
        served = _CONTENT_RANGE.fullmatch(response.headers.get("Content-Range", ""))
        if response.status != 206 or not served or int(served[1]) != first:
            response.close()
            raise UserError(f"{self._url} does not serve byte ranges: fetch the archive in a browser and unpack it.")
        self._total = int(served[2])
        return response
