"""The commands' readers and writers take paths. These carry small files between them and the browser."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated
from urllib.parse import quote

from fastapi import Body, Response
from pydantic import Base64Bytes, BaseModel

from rdd.errors import UserError

Content = Annotated[bytes, Body(media_type="application/octet-stream")]


class Attached(BaseModel):
    name: str
    content: Base64Bytes


@contextmanager
def as_file(name: str, content: bytes) -> Iterator[Path]:
    """Saves an upload as a temporary file. Errors use the user's `name`; only its ending is used on disk."""
    ending = re.search(r"\.[A-Za-z]{1,5}$", name)
    with TemporaryDirectory() as scratch:
        (path := Path(scratch, "given" + (ending[0] if ending else ""))).write_bytes(content)
        try:
            yield path
        except UserError as error:
            raise UserError(str(error).replace(str(path), name)) from error


def download(name: str, write: Callable[[Path], str | None]) -> Response:
    """A response with the file that `write` makes. `write` may return a sentence for the user."""
    with TemporaryDirectory() as scratch:
        outcome = write(path := Path(scratch, name))
        headers = {"Content-Disposition": f'attachment; filename="{name}"', "Rdd-Outcome": quote(outcome or "")}
        return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")
