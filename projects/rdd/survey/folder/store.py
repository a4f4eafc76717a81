"""The findings in a survey's folder."""

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import fields, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from rdd.errors import UserError
from rdd.inference.sources import SUFFIXES, expand_wildcards
from rdd.io.images import find_files
from rdd.survey.defects.defect import PICTURES
from rdd.survey.folder.first_release import read_first_release
from rdd.survey.journal import JOURNAL_NAME, Journal
from rdd.survey.roads.findings import Drive, FilmedRoute, Find, Findings, Road

FINDINGS_NAME = ".findings.json"
FINDINGS_FORMAT = 1
FIND_FIELDS = [field.name for field in fields(Find)]
# A folder may come from someone else, and must not name a file outside itself.
PICTURE = re.compile(rf"{PICTURES}/[\w-]+\.jpg")
KEY = re.compile(r"[0-9a-f]+")


def split_inputs(sources: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """The footage, and the folders of surveys."""
    footage, surveys = [], []
    for source in sources:
        matches = expand_wildcards(source)
        found = list(filter(_is_survey, matches))
        surveys += found
        footage += [match for match in matches if match not in found and _footage_in(match)] if found else [source]
    return footage, surveys


def _is_survey(path: Path) -> bool:
    """A survey that was written among its own footage stands for that footage."""
    if not (path / JOURNAL_NAME).is_file():
        return False
    beside = {file.name for child in path.iterdir() if child.name != PICTURES for file in _footage_in(child)}
    if not (beside and (path / "defects.geojson").exists()):
        return not beside
    drives = read_findings(path).drives
    sources = {Path(name).name for drive in drives for name in (*drive.file_sizes, *(f.source for f in drive.finds))}
    return bool(sources) and sources.isdisjoint(beside)


def _footage_in(path: Path) -> list[Path]:
    return find_files(path, SUFFIXES) if path.is_dir() else [path] * (path.suffix.lower() in SUFFIXES)


def require_survey(folder: Path) -> None:
    if not (folder / JOURNAL_NAME).is_file():
        raise UserError(f"{folder} holds no survey: name the --out folder of `rdd survey`, with its hidden files.")


def read_findings(folder: Path) -> Findings:
    require_survey(folder)
    try:
        if not (folder / FINDINGS_NAME).exists():
            findings = read_first_release(Journal(folder))
        elif (stored := json.loads((folder / FINDINGS_NAME).read_bytes()))["format"] != FINDINGS_FORMAT:
            raise UserError(f"{folder} holds a survey by a later version of this program: upgrade it.")
        else:
            findings = _findings(stored)
        for drive in findings.drives:
            if not KEY.fullmatch(drive.key) or not all(PICTURE.fullmatch(find.picture) for find in drive.finds):
                raise ValueError("a picture is outside the folder")
    except (ValueError, LookupError, TypeError) as error:
        raise UserError(f"The survey in {folder} is damaged ({error!r}): restore it from a copy.") from error
    return findings


def findings_text(findings: Findings) -> str:
    def plain(value: Any) -> Any:
        if isinstance(value, Find):
            return values_of(value)
        return value.tolist() if isinstance(value, np.ndarray) else vars(value)

    values_of = attrgetter(*FIND_FIELDS)
    stored = {"format": FINDINGS_FORMAT, "find fields": FIND_FIELDS} | vars(findings)
    return json.dumps(stored, default=plain, separators=(",", ":"))


def copy_pictures(drive: Drive, folder: Path, out: Path) -> None:
    """Under names that no other drive's have, so that `out` can be passed on alone."""
    if folder.samefile(out):
        return
    (out / PICTURES).mkdir(exist_ok=True)
    for find in drive.finds:
        source, name = folder / find.picture, find.picture.removeprefix(f"{PICTURES}/").removeprefix(f"{drive.key}-")
        find.picture = f"{PICTURES}/{drive.key}-{name}"
        if source.is_file() and not source.is_symlink():
            shutil.copyfile(source, out / find.picture)


def _findings(stored: dict[str, Any], names: list[str] | None = None) -> Findings:
    names = names or stored["find fields"]

    def with_positions(values: dict[str, Any]) -> dict[str, Any]:
        return values | {"positions": np.array(values["positions"], float)}

    def finds(rows: list[list[Any]]) -> list[Find]:
        return [Find(**dict(zip(names, row, strict=True))) for row in rows]

    def drive(values: dict[str, Any]) -> Drive:
        routes = [FilmedRoute(**with_positions(each)) for each in values["routes"]]
        return replace(
            Drive(**values), routes=routes, finds=finds(values["finds"]), weak_finds=finds(values["weak_finds"])
        )

    return Findings(
        list(map(drive, stored["drives"])),
        stored["inherited"],
        stored["reviewed"],
        stored["stretch_length"],
        stored["roads"] and [Road(**with_positions(each)) for each in stored["roads"]],
        stored["earlier"] and _findings(stored["earlier"], names),
        stored["keep_repeats"],
    )
