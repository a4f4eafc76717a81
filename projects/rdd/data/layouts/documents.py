"""Opening a label file as text, XML or JSON, within a limit on its size."""

import json
from pathlib import Path
from typing import Any, TypeAlias

from lxml import etree

from rdd.errors import UserError

MEGABYTE = 1_000_000
MAX_IMAGE_LABEL_BYTES = 2 * MEGABYTE
MAX_DATASET_LABEL_BYTES = 256 * MEGABYTE

Record = dict[str, Any]
Element: TypeAlias = etree._Element

_HAS_ENTITIES = "declares XML entities, which are not allowed: remove its DOCTYPE"
_SAFE = {"resolve_entities": False, "no_network": True, "remove_comments": True, "remove_pis": True}
_PARSER = etree.XMLParser(**_SAFE)


class BrokenLabels(UserError):
    """A label file that cannot be read."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{path}: {cause}.")
        self.cause = cause


def read_limited(path: Path, limit: int) -> bytes:
    try:
        if (size := path.stat().st_size) <= limit:
            return path.read_bytes()
    except OSError as error:
        raise BrokenLabels(path, f"cannot be read ({error.strerror}): check the file and its permissions") from error
    raise BrokenLabels(path, f"has {size:,} bytes, over the limit of {limit // MEGABYTE} MB: split or remove it")


def read_text(path: Path, limit: int) -> str:
    try:
        return read_limited(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise BrokenLabels(path, "is not UTF-8 text: save it as UTF-8") from error


def read_json(path: Path) -> Record:
    """The file's JSON object. Any other JSON value gives an empty dictionary."""
    try:
        content = json.loads(read_limited(path, MAX_DATASET_LABEL_BYTES))
    except (ValueError, RecursionError) as error:
        raise BrokenLabels(path, f"is not valid JSON ({error}): export it again") from error
    return content if isinstance(content, dict) else {}


def records(path: Path, content: Record, section: str) -> list[Record]:
    listed = content.get(section, [])
    if not isinstance(listed, list) or not all(isinstance(record, dict) for record in listed):
        raise BrokenLabels(path, f"has `{section}` that are not a list of objects: export it again")
    return listed


def read_xml(path: Path, limit: int) -> Element:
    content = read_limited(path, limit)
    try:
        root = etree.fromstring(content, _PARSER)
    except etree.XMLSyntaxError as error:
        malformed = f"is not well-formed XML ({' '.join(error.msg.split())}): export it again"
        raise BrokenLabels(path, _HAS_ENTITIES if b"<!ENTITY" in content else malformed) from error
    doctype = root.getroottree().docinfo.internalDTD
    if doctype is not None and doctype.entities():
        raise BrokenLabels(path, _HAS_ENTITIES)
    return root


def root_tag(path: Path) -> str:
    """The root element's tag, from the start of the file only. Empty if the file is not XML."""
    try:
        with path.open("rb") as file:
            return tag_of(next(etree.iterparse(file, ("start",), **_SAFE))[1])
    except (OSError, etree.XMLSyntaxError):
        return ""


def tag_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]
