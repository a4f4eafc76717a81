"""Brings other surveys into the folder of a new one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from rdd.errors import UserError
from rdd.survey.folder.identity import KEEP_REPEATS
from rdd.survey.folder.store import FINDINGS_NAME, copy_pictures, read_findings
from rdd.survey.journal import Journal
from rdd.survey.roads.findings import Drive, Findings, Road
from rdd.survey.roads.network.plan import surroundings


@dataclass(frozen=True)
class SurveyContext:
    """What a survey takes in besides footage. Another survey is its folder and its findings."""

    surveys: list[tuple[Path, Findings]] = field(default_factory=list)
    since: tuple[Path, Findings] | None = None
    roads: list[Road] | None = None

    @classmethod
    def read(cls, surveys: Sequence[Path], since: Path | None = None, roads: list[Road] | None = None) -> Self:
        earlier = (since, read_findings(since)) if since else None
        return cls([(folder, read_findings(folder)) for folder in surveys], earlier, roads)


def held_findings(journal: Journal, context: SurveyContext, own_key: str | None) -> Findings | None:
    """What the folder holds already. A command that would drop one of its drives is refused."""
    if context.since and context.since[0].samefile(journal.out):
        raise UserError(f"--since and --out both name {journal.out}: choose another --out.")
    searched = any("defects" in entry for entry in journal.entries())
    if not (journal.out / FINDINGS_NAME).exists() and (own_key or not searched):
        return None
    held = read_findings(journal.out)
    wanted = {own_key, *(drive.key for _, findings in context.surveys for drive in findings.drives)}
    if any(drive.key not in wanted for drive in held.drives):
        raise UserError(f"{journal.out} holds a drive that is not among the inputs: name it too, or another --out.")
    return held


def combine(
    journal: Journal, context: SurveyContext, own: Drive | None, held: Findings | None, stretch_length: float
) -> Findings:
    """A drive that is in several inputs counts once. Corrections made in this folder win, then the last input's."""
    drives: dict[str, tuple[Path, Drive]] = {}
    findings = Findings([], {}, held.reviewed if held else {}, stretch_length)
    for folder, other in context.surveys:
        findings.inherited |= other.corrections
        for drive in other.drives:
            if drive.key not in drives or len(drive.finds) >= len(drives[drive.key][1].finds):
                drives[drive.key] = folder, drive
    if own:
        drives.pop(own.key, None)
        drives[own.key] = journal.out, own
    findings.drives = [drive for _, drive in drives.values()]
    imported = list(drives.values())
    if context.since:
        folder, earlier = context.since
        findings.earlier = Findings(earlier.drives, earlier.corrections)
        imported += [(folder, drive) for drive in earlier.drives]
    for folder, drive in imported:
        copy_pictures(drive, folder, journal.out)
    numbered_then = next(journal.entries()).get(KEEP_REPEATS) or (held and held.keep_repeats)
    findings.keep_repeats = bool(numbered_then) and len(drives) == 1
    findings.roads = context.roads and surroundings(context.roads, findings)
    return findings
