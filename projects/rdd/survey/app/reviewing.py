"""Corrections that a page makes, written straight into the store. Each function gives the events that it added."""

import secrets
import time
from collections.abc import Sequence
from pathlib import Path

from rdd.classes import DESCRIPTIONS
from rdd.errors import UserError
from rdd.survey.analysis.rating import Condition
from rdd.survey.app.live import LiveSurvey
from rdd.survey.names import STORE
from rdd.survey.records import Correction, Field, Status
from rdd.survey.review.adding import add_defect
from rdd.survey.review.applying import Applied, record_corrections
from rdd.survey.review.ratings import rating_correction
from rdd.survey.store.geopackage import transaction
from rdd.survey.store.tables import Lookup, add_corrections

TICK_SECONDS = 0.001


def correct(live: LiveSurvey, edition: str, number: int, field: Field, value: str) -> list[str]:
    """Corrects the observations that this defect had in the page's `edition`."""
    with live.publisher.correcting(), transaction(live.folder / STORE, write=True) as database:
        survey = Lookup(database)
        allowed: dict[Field, Sequence[str]] = {
            Field.STATUS: list(Status),
            Field.CLASS: [*survey.classes, *DESCRIPTIONS],
        }
        if value not in allowed.get(field, ()):
            raise UserError(f"A defect's {field} cannot be {value[:40]!r}.")
        if edition not in survey.parents or not (targets := survey.observations(edition, number)):
            raise UserError(f"This survey has no defect {number}: reload the page.")
        corrections = _as_event(survey, [(field, target, value) for target in targets])
        add_corrections(database, corrections)
    return _events(corrections)


def rate(live: LiveSurvey, stretch_id: int | str, condition: Condition | None) -> list[str]:
    with live.analysis() as analysis:
        if not (stretch := next((each for each in analysis.stretches if each.id == stretch_id), None)):
            raise UserError(f"This survey has no stretch {stretch_id}: reload the page.")
        rating = rating_correction(stretch, condition, time.time())
    with live.publisher.correcting(), transaction(live.folder / STORE, write=True) as database:
        corrections = _as_event(Lookup(database), [(rating.field, rating.target, rating.value)])
        add_corrections(database, corrections)
    return _events(corrections)


def add(live: LiveSurvey, picture: str, box: tuple[float, float, float, float], name: str) -> int:
    with live.publisher.holding_off():
        return add_defect(live.folder, picture, box, name)


def apply_file(live: LiveSurvey, file: Path) -> tuple[list[str], list[Applied]]:
    with live.analysis() as analysis:
        known = set(_events(analysis.survey.corrections))
    with live.publisher.correcting():
        applied = record_corrections(live.folder, file)
    with live.analysis() as analysis:
        return [event for event in _events(analysis.survey.corrections) if event not in known], applied


def undo(live: LiveSurvey, events: set[str]) -> list[str]:
    """Restores the values from before these events, except where someone has set another value since."""
    with live.analysis() as analysis:
        mine = {(each.field, each.target): each for each in sorted(analysis.survey.corrections) if each.event in events}
    with live.publisher.correcting(), transaction(live.folder / STORE, write=True) as database:
        survey, values = Lookup(database), []
        for (field, target), last in mine.items():
            history = sorted(survey.corrections(target, field))
            earlier = [each.value for each in history if each < last and each.event not in events]
            if history[-1].value == last.value:
                values.append((field, target, earlier[-1] if earlier else Status.OPEN * (field is Field.STATUS)))
        corrections = _as_event(survey, values)
        add_corrections(database, corrections)
    return _events(corrections)


def _as_event(survey: Lookup, values: Sequence[tuple[Field, str, str]]) -> list[Correction]:
    """Corrections of one event, dated after all earlier ones, even those from a computer whose clock is ahead."""
    seen = (each.time for field, target, _ in values for each in survey.corrections(target, field))
    now, event = max(time.time(), max(seen, default=0) + TICK_SECONDS), secrets.token_hex(8)
    return [Correction(now, value, event, field, target) for field, target, value in values]


def _events(corrections: Sequence[Correction]) -> list[str]:
    return list(dict.fromkeys(each.event for each in corrections))
