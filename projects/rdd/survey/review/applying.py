"""`rdd review`: corrects a survey in its folder."""

import time
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path

from rdd.errors import UserError
from rdd.survey.analysis.analysing import Analysis, analyse
from rdd.survey.analysis.defects import Defect
from rdd.survey.analysis.hand_ratings import read_line
from rdd.survey.analysis.stretches import Stretch
from rdd.survey.folder import read_survey, writing_to
from rdd.survey.names import STORE
from rdd.survey.publish import Published, open_analysis, publish, store_imported
from rdd.survey.records import Correction, Field, Status, fingerprint
from rdd.survey.review.corrections import Decision, as_corrections, read_decisions
from rdd.survey.review.ratings import read_ratings
from rdd.survey.sheets import MissingColumns
from rdd.survey.store.geopackage import transaction
from rdd.survey.store.tables import Lookup, add_corrections, require_format


class Effect(Enum):
    CHANGED = auto()
    ALREADY_SO = auto()
    LOST = auto()  # to a later decision


@dataclass(frozen=True)
class Applied:
    """What happened to a decision. If it lost, `winner` is the later correction that applies instead."""

    decision: Decision
    effect: Effect
    winner: Correction | None = None


@dataclass(frozen=True)
class Review:
    """`applied` pairs each of the file's decisions with its defect.

    `rated` has each of the file's ratings, with its place in the file and its stretch.
    """

    analysis: Analysis
    published: Published
    applied: list[tuple[Applied, Defect]]
    rated: list[tuple[str, Correction, Stretch]]


def review_survey(folder: Path, file: Path) -> Review:
    if not (folder / STORE).exists():
        read_survey(folder)
    with writing_to(folder):
        if not (folder / STORE).exists():
            store_imported(folder)
        if ratings := read_ratings(file, 0) or {}:
            _rated(open_analysis(folder), ratings)
        applied = record_corrections(folder, file)
        analysis = analyse(read_survey(folder))
        published = publish(folder, analysis, with_records=False)
    reached = [(each, analysis.defect_of[each.decision.targets[0]]) for each in applied]
    return Review(analysis, published, reached, _rated(analysis, ratings))


def _rated(analysis: Analysis, ratings: dict[str, Correction]) -> list[tuple[str, Correction, Stretch]]:
    rated = []
    for where, rating in ratings.items():
        if not (stretches := analysis.ratings.along(read_line(rating.target))):
            raise UserError(
                f"{where} rates a line that is on no stretch of this survey: name the folder that it is from."
            )
        rated += [(where, rating, stretch) for stretch in stretches]
    return rated


def record_corrections(folder: Path, file: Path) -> list[Applied]:
    """Stores a file's corrections in one transaction. Only the rows of the defects that it names are read."""
    with transaction(folder / STORE, write=True) as database:
        require_format(database, folder)
        survey, now = Lookup(database), time.time()
        ratings = read_ratings(file, now)
        try:
            decisions = read_decisions(file, survey)
        except MissingColumns:
            if ratings is None:
                raise
            decisions = []
        add_corrections(database, (ratings or {}).values())
        file_id = fingerprint(sorted((each.edition, each.number, each.field, each.value) for each in decisions))

        def standing(decision: Decision) -> list[Correction | None]:
            return [max(survey.corrections(target, decision.field), default=None) for target in decision.targets]

        before = list(map(standing, decisions))
        add_corrections(database, (each for decision in decisions for each in as_corrections(decision, file_id, now)))
        return [_effect(decision, then, standing(decision)) for decision, then in zip(decisions, before, strict=True)]


def _effect(decision: Decision, before: list[Correction | None], after: list[Correction | None]) -> Applied:
    if winners := [each for each in after if each and each.value != decision.value]:
        return Applied(decision, Effect.LOST, max(winners))
    untouched = Status.OPEN if decision.field is Field.STATUS else ""
    was_so = all((each.value if each else untouched) == decision.value for each in before)
    return Applied(decision, Effect.ALREADY_SO if was_so else Effect.CHANGED)
