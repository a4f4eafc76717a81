"""The file of corrections, as the report saves it or a spreadsheet saves it again."""

import re
from collections.abc import Sequence
from pathlib import Path

from rdd.classes import DESCRIPTIONS, class_key
from rdd.errors import UserError, did_you_mean
from rdd.survey.roads.findings import STATUSES, Correction, Findings
from rdd.survey.roads.merging import Damage
from rdd.survey.sheets import read_sheet

COLUMNS = ("survey", "id", "status", "class")
WHOLE_NUMBER = re.compile(r"(\d{1,3}(?:[, .']\d{3})+|\d{1,12})(?:[.,]00?)?")


def read_corrections(path: Path, findings: Findings, damages: Sequence[Damage]) -> dict[Damage, Correction]:
    """A file made for one of a merged survey's drives serves too. A file with any mistake gives nothing."""
    spots = [(spot, damage) for damage in damages for spot in damage.spots]
    by_id = {(spot.drive.key, spot.find.number): damage for spot, damage in spots}
    by_number = {spot.number: damage for spot, damage in spots}
    # A survey that has gained drives since has kept its numbers.
    stages = {Findings(findings.drives[: count + 1]).survey_id for count in range(len(findings.drives))}
    surveys = stages | {drive.key for drive in findings.drives}
    classes = {class_key(name): name for name in (*DESCRIPTIONS, *findings.classes)}
    corrections: dict[Damage, Correction] = {}
    rows: dict[tuple[str, int], Correction] = {}
    for where, (survey, number, status, name) in read_sheet(path, COLUMNS):
        if (survey := survey.lower()) not in surveys:
            raise UserError(
                f"{where} is for survey {survey[:40]!r}, but this one is {findings.survey_id}: "
                "name the folder that the corrections were made for."
            )
        key = survey, int(re.sub(r"\D", "", whole[1])) if (whole := WHOLE_NUMBER.fullmatch(number)) else 0
        if not (damage := by_number.get(key[1]) if survey in stages else by_id.get(key)):
            raise UserError(f"{where} has the id {number[:40]!r}, which no defect of this survey has: correct it.")
        if (status := status.lower()) not in ("", *STATUSES):
            hint = did_you_mean(status, STATUSES)
            raise UserError(f"{where} has the status {status[:40]!r}: write {', '.join(STATUSES)} or nothing.{hint}")
        if name and class_key(name) not in classes:
            raise UserError(f"{where} has the class {name[:40]!r}: write {', '.join(findings.classes)} or nothing.")
        name = name and classes[class_key(name)]
        correction = status, "" if name == damage.best.find.name else name
        if rows.setdefault(key, correction) != correction:
            raise UserError(f"{where} corrects defect {key[1]} a second time, in another way: keep one of the rows.")
        corrections[damage] = correction
    return corrections
