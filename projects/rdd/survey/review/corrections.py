"""Reads a file of corrections: saved by the report or by a spreadsheet, or an edited copy of defects.csv."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from rdd.classes import DESCRIPTIONS, class_key
from rdd.errors import UserError, did_you_mean
from rdd.survey.exports.revisions import class_code, read_revision
from rdd.survey.records import Correction, Field, Status, fingerprint
from rdd.survey.sheets import read_sheet
from rdd.survey.store.tables import Lookup
from rdd.survey.times import to_seconds

COLUMNS = ("survey", "id", "status", "class")
OPTIONAL = ("corrected at", "revision", "detected class", "line", "ids")
WHOLE_NUMBER = re.compile(r"(\d{1,3}(?:[, .']\d{3})+|\d{1,12})(?:[.,]00?)?")


@dataclass(frozen=True)
class Decision:
    """A new value for one field of a defect, as numbered in `edition`. `where` is its place in the file."""

    where: str
    edition: str
    number: int
    targets: list[str]
    field: Field
    value: str
    time: float | None


def read_decisions(path: Path, survey: Lookup) -> list[Decision]:
    """The decisions in a file. Any mistake raises UserError, so that nothing is applied."""
    classes = {class_key(name): name for name in (*DESCRIPTIONS, *survey.classes)}
    decisions: dict[object, Decision] = {}
    for where, row in read_sheet(path, COLUMNS, OPTIONAL):
        edition, text, status, name, when, revision, detected, line, ids = row
        # Skip a stretch's row, or a row of totals.
        if (line and not (status or name)) or not (edition or status or WHOLE_NUMBER.fullmatch(text)):
            continue
        if (edition := edition.lower()) not in survey.parents:
            raise UserError(
                f"{where} is for survey {edition[:40]!r}, but this one is {survey.edition}: "
                "name the folder that the corrections were made for."
            )
        if (status := status.lower()) not in ("", *Status):
            hint = did_you_mean(status, Status)
            raise UserError(f"{where} has the status {status[:40]!r}: write {', '.join(Status)} or nothing.{hint}")
        if name and class_key(name) not in classes:
            raise UserError(f"{where} has the class {name[:40]!r}: write {', '.join(survey.classes)} or nothing.")
        name, time = name and classes[class_key(name)], read_time(when, where)
        if not (changes := dict(_changes(status, name, revision, detected, where))):
            continue
        # The status of a crew's stop is that of all its defects.
        others = [(Field.STATUS, each) for each in re.findall(r"[^#\s,;]+", ids) if Field.STATUS in changes]
        for field, named in [(field, text) for field in changes] + others:
            number = int(re.sub(r"\D", "", whole[1])) if (whole := WHOLE_NUMBER.fullmatch(named)) else 0
            if not (targets := survey.observations(edition, number)):
                raise UserError(f"{where} has the id {named[:40]!r}, which no defect of this survey has: correct it.")
            value = changes[field]
            decision = Decision(where, edition, number, targets, field, value, time)
            if decisions.setdefault((edition, number, field, time), decision).value != value:
                raise UserError(
                    f"{where} corrects defect {number} a second time, in another way: keep one of the rows."
                )
    return list(decisions.values())


def as_corrections(decision: Decision, file_id: str, now: float) -> list[Correction]:
    """A decision's corrections. Without a time, its file identifies it, so applying that twice changes nothing."""
    event = fingerprint([decision.time or file_id, decision.edition, decision.number, decision.field, decision.value])
    return [Correction(decision.time or now, decision.value, event, decision.field, each) for each in decision.targets]


def _changes(status: str, name: str, revision: str, detected: str, where: str) -> Iterator[tuple[Field, str]]:
    if revision:
        if not (written := read_revision(revision)):
            raise UserError(f"{where} has the revision {revision[:40]!r}: leave that column as it was written.")
        if (status or Status.OPEN) != written[0] or status == Status.OPEN:
            yield Field.STATUS, status or Status.OPEN.value
        if class_code(name or detected) != written[1]:
            yield Field.CLASS, name
        return
    if status or not (name or detected):
        yield Field.STATUS, status or Status.OPEN.value
    # A list of defects without a revision names the detected class in every row that was left alone.
    if (name and class_key(name) != class_key(detected)) or not (status or name or detected):
        yield Field.CLASS, name


def read_time(text: str, where: str) -> float | None:
    try:
        return to_seconds(datetime.fromisoformat(text)) if text else None
    except ValueError as error:
        raise UserError(f"{where} has the time {text[:40]!r}: write it like 2025-03-14T08:00:00Z.") from error
